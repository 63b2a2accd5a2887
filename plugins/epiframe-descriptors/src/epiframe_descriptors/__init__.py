"""The DNA descriptors of iLearnPlus as epiframe encoders, one module a family."""

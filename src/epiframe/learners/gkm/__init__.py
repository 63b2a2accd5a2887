"""The gapped k-mer SVM, exact and linear in the data."""

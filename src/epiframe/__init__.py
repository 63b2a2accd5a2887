"""Train, compare and apply predictors of regulatory DNA."""

"""Which rows are related, how rows are split, and how predictions are scored."""

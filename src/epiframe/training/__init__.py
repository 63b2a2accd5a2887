"""Members, their tuning, and the pool that combines them."""

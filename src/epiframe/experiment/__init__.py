"""Runs one experiment, or a sweep of them."""

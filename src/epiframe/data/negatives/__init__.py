"""Negatives for users who have only peaks or loops."""

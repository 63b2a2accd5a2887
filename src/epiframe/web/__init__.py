"""`epiframe serve`: a page and a JSON API for one saved model."""

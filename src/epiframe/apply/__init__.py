"""Using a trained model: its file, and scoring new DNA."""

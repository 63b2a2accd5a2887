"""What a run leaves: its result, its folder and its record in MLflow, and how runs compare."""

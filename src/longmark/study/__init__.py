"""Tasks, splits, the method table, nested runs, metrics, comparisons and saved models."""

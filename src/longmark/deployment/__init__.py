"""The trained model, its predictions and flags, and its file."""

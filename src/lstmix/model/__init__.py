"""A trained model: what it predicts, and the folder in which it is kept."""

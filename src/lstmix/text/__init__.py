"""Text to token ids, and token ids to first word vectors. Imports no torch."""

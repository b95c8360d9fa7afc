"""Other people's models: sentence encoders, contextual features and files of word vectors."""

"""From labelled and unlabelled texts to a trained model."""

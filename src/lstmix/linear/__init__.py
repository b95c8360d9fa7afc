"""The linear model over n-grams: its features, its fitting and its storage. Nothing here needs torch."""

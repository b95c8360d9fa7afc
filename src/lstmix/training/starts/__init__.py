"""Ways to begin a run other than from labelled rows alone: from the labels' names, or from a model."""

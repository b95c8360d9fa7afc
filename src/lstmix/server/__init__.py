"""A model behind HTTP, with a page on which to try it. Nothing here needs torch."""

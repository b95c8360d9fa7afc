"""Every setting, and how a recipe is built from presets, files and arguments."""

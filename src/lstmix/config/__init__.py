"""Every setting, the files of the recipes and presets, and what a user asks of them."""

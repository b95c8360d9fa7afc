"""Carries out a recipe. `pipeline.py` is the whole road, and every other file is a stage or wraps one."""

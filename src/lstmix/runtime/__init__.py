"""Scorers: each runs a saved network in one engine."""

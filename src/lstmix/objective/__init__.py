"""Sachan et al.'s mixed objective: four losses, two perturbations, and the passes that they share."""

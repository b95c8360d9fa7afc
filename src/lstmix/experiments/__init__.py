"""Work that takes several models: studies, ensembles and tuning."""

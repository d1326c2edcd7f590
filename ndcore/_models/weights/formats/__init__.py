"""A module for each quantised format. Its ``weights`` takes its tensors, and gives plain ones."""

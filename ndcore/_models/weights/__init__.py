"""Model folders: their quantised formats as plain weights, and their conversion."""

"""Layouts, argument checks and plans: what an op will do, worked out without its data."""

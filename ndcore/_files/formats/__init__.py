"""A module for each file format, and ``detecting``, which tells them apart."""

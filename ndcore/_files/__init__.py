"""Files: a module for each format, and conversion from one file to another."""

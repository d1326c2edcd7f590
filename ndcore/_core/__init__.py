"""What every other folder builds on: errors, dtypes, layouts, plans and memory."""

# Looking values up in a small table.

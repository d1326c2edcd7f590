# Block formats.

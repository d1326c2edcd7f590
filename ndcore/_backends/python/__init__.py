"""The pure-Python backend: the compiled modules' primitives over NumPy, giving the same bits."""

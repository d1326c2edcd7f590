"""ND4J's files and ``.npy``: one module per format, behind ``load``, ``load_all`` and ``save``."""

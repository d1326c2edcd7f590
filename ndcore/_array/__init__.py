"""The array core of libnd4j: ``NDArray``, ``DataBuffer`` and ``ShapeInfo``."""

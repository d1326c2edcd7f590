"""The least that a store can be, with a log of what was read from it and written to it."""

from collections import Counter
from itertools import product


class Store:
    """Its slices are views, so that two of these over one array show each other's writes."""

    def __init__(self, array, chunks=None):
        self._array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.reads, self.writes = [], []

    def __getitem__(self, box):
        block = self._array[box]
        self.reads += [box] * bool(block.size)
        return block

    def __setitem__(self, box, values):
        self.writes.append(box)
        self._array[box] = values

    def most_visits(self, boxes):
        """How many of the boxes touch the chunk that most of them touch."""
        visits = Counter()
        for box in boxes:
            pairs = zip(box, self.chunks, strict=True)
            visits.update(product(*(range(p.start // n, -(-p.stop // n)) for p, n in pairs)))
        return max(visits.values())

"""A module for each file format, and ``detecting``, which tells them apart."""

import codecs

# These would otherwise be imported in the middle of a read, where no lock keeps a fork waiting.
for _encoding in ("cp437", "utf-8-sig", "utf-16", "utf-32"):
    codecs.lookup(_encoding)

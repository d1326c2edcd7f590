"""``python -m ndcore``."""

import sys

from ndcore._cli.main import main

if __name__ == "__main__":
    sys.exit(main())

"""`python -m anydev`."""

import sys

from anydev.cli import main

if __name__ == "__main__":
    sys.exit(main())

import sys

from .cli import main

# Worker processes that are spawned import this module too.
if __name__ == "__main__":
    sys.exit(main())

"""The command line. A command's module is imported only when it is run, so help is quick."""

from .dispatch import main

__all__ = ["main"]

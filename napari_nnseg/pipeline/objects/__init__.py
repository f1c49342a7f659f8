"""Numbering connected objects, across tiles."""

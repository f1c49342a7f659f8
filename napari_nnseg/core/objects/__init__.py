"""Telling touching objects apart, and sorting them into kinds."""

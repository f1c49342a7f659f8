"""Readers whose libraries come with an extra. `formats` imports each when a file needs it."""

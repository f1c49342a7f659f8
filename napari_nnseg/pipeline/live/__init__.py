"""Background work for the interactive front ends."""

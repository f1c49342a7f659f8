"""A model applied to an image."""

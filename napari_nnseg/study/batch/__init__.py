"""Applying a model to many files, here or on a cluster."""

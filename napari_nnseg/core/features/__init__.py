"""Filters and feature extractors that the methods share."""

"""Opening image files, lazily where they are large."""

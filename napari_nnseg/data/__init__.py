"""Plain values: images, axes, annotations, classes, windows and coordinates."""

"""From an image's own pixels to the blocks that a method sees."""

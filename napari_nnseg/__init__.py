"""Draw a few rectangles on an image and get labels."""

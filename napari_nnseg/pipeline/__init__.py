"""The road from an image and its annotations to a model, labels and measurements."""

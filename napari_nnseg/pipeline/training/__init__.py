"""From images and marks to a model."""

"""napari layers as the pipeline's images and annotations, and its results as layers."""

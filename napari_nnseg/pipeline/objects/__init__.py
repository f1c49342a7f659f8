"""Labels as numbered objects, for any tiling: the one labelling behind tables, files and dask."""

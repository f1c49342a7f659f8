"""Areas and objects, from labels that are read a tile at a time."""

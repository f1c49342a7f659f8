"""Results that are computed a tile at a time, on threads or on a cluster."""

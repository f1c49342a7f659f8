"""Neural networks and their training."""

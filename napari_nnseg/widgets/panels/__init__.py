"""Groups of controls that the docks are made of."""

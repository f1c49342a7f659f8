"""The mathematics: arrays in, arrays out, on NumPy and SciPy alone."""

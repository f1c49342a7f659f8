"""The Jupyter widget, in the kernel alone and in a real browser."""

"""One module or folder per method, and the parts that only methods use."""

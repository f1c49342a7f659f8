"""Writing labels, pictures and tables, and reading labels back."""

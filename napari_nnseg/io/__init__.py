"""Other programs' formats: images, annotations and exports."""

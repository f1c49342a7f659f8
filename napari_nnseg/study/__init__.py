"""The document that the front ends show and edit, and batches."""

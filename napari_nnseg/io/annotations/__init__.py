"""Reading and writing marks and regions."""

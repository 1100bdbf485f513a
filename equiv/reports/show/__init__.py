"""The reports of `equiv show`, one module for each format."""

"""The reports of `equiv check`, one module for each format."""

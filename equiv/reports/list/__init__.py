"""The reports of `equiv list`, one module for each format."""

"""The reports of `equiv compare`, one module for each format."""

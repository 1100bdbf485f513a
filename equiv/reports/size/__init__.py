"""The reports of `equiv size`, one module for each format."""

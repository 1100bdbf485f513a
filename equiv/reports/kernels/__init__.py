"""The reports of `equiv kernels`, one module for each format. Each renders in pieces."""

"""Follows kernels from one build to the next, and judges each change."""

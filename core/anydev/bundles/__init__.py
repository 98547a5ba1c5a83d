"""Bundles: kernels compiled ahead of time for several devices, in one file."""

"""Loads and launches `wgsl-2`, the format that OpenCL C and CUDA C++ compile to."""

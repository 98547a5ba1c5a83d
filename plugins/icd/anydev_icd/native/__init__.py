"""The C library that OpenCL loaders open, and how they are told of it."""

"""The OpenCL C compiler plugin."""

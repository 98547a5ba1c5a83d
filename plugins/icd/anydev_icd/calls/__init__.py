"""OpenCL's functions. Each checks its arguments as the specification asks."""

"""What OpenCL's handles stand for."""

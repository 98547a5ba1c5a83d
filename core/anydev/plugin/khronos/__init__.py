"""Helpers for backends whose drivers take OpenCL C or SPIR-V. They are imported on first use."""

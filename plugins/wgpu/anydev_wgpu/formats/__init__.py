"""Finds the entry points and bindings of WGSL, GLSL and SPIR-V, which wgpu does not report."""

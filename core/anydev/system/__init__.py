"""Protects the process from what drivers do to it, and anydev from PyTorch's tracer."""

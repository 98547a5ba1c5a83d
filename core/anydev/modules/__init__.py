"""Turns source text and binaries into code that a device has loaded."""

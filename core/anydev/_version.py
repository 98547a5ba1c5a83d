"""The version of anydev."""

__version__ = "0.1.0"

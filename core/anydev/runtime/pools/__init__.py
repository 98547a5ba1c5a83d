"""Caching pools for linear memory, pinned memory and images."""

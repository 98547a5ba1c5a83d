"""Readers for what CUDA's tools write. None of them needs a driver."""

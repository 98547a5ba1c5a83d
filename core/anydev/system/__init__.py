"""Protects the process from what drivers do to signals, settings and forks."""

"""The time and memory that a compiler's process may use."""

SECONDS = 300
"""The processor time for one job."""
MEMORY = 4 << 30

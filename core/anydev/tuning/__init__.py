"""The search behind `anydev.tune`."""

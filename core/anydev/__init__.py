"""anydev: one runtime for every compute device."""

"""What `anydev demo` runs: three image filters on a device, and the same in NumPy."""

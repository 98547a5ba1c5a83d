"""`anydev demo`: three image filters on each device, checked against NumPy."""

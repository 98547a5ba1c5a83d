"""Windows 10 and later, on x86-64."""

"""macOS 11 and later, on Apple silicon."""

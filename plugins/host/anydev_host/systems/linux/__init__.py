"""64-bit Linux with glibc."""

"""Other projects' OpenCL programs, unchanged, on anydev's OpenCL platform."""

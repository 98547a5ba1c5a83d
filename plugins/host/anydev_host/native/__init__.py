"""Reads the signatures of C, C++ and LLVM IR functions, and writes the thunks that call them."""

"""The languages of ordinary functions: C, C++ and LLVM IR, compiled for the CPU's own ABI.

Each function gets a thunk, through which the host backend calls it with any signature.
"""

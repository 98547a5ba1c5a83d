"""The formats, a folder each, and the passes that they share.

An output's `__init__.py` is imported by the user's process. It has `target(format)`, which gives a
`Target`, and `IN_WORKER`, which is true if its lowering must run in a worker process because LLVM
could crash. Its `lowering.py` has `lower(program, format)`, which gives the code and its kernels.
"""

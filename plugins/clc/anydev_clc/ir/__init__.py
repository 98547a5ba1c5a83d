"""A small model of LLVM IR. llvmlite cannot edit IR, so passes read text and write text."""

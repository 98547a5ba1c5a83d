"""Shares memory with other libraries, through DLPack and the array interfaces."""

"""Lowering to a CPU object, in which one thread runs whole work-groups.

A kernel is inlined and simplified, cut at its barriers into regions, and each region is rewritten
to run a vector of work-items. An entry function loops over groups, regions and vectors.
"""

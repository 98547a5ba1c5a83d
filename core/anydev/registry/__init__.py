"""Finds plugins, checks their hooks, and passes hook calls through the observers."""

from anydev import names

globals()["__getattr__"] = lambda name: names.find(__name__, name)  # for older pickles

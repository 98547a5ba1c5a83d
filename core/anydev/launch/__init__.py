"""Checks launches, places their arrays, and records them for replay."""

"""The version of anydev."""

VERSION = "0.1.0"

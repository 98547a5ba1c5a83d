"""Fetches the clients and PyOpenCL's tests, and runs those on Intel's runtime. Run as a module."""

from outside.opencl import clients, suite

if __name__ == "__main__":
    clients.install()
    suite.fetch()
    suite.record_baseline()

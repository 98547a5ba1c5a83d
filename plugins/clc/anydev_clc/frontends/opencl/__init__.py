"""The front end for OpenCL C."""

from anydev_clc.frontends.opencl.describing import describe
from anydev_clc.frontends.opencl.translating import translate

__all__ = ["describe", "translate"]

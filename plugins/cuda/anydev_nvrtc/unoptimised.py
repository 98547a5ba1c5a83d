"""The module of the workers that have compiled without optimisation, and so must do no other."""

from anydev_nvrtc import run_in

__all__ = ["run_in"]

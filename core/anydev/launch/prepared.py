"""A kernel together with what its launches need."""

from __future__ import annotations

from anydev.launch.plans import Plan, Planner
from anydev.modules.kernels import LoadedKernel
from anydev.runtime.lifetime import Lease


class Prepared:
    """A kernel that is ready to launch. Modules that share their code share these.

    Attributes:
        lease: Keeps the backend's module loaded.
        plan: For the C launcher, if that can run it.
    """

    def __init__(self, planner: Planner, kernel: LoadedKernel, lease: Lease) -> None:
        self.kernel, self.lease = kernel, lease
        kernel.offer = planner.offer(kernel)
        # A function's plan waits for a first call, which may compile a thunk.
        self._planned = not kernel.info.function
        self.plan: Plan | None = planner.launch(kernel, lease) if self._planned else None

    def plan_function(self, planner: Planner) -> Plan | None:
        """Return the plan for a host function that has been called."""
        if not self._planned:
            self._planned, self.plan = True, planner.launch(self.kernel, self.lease)
        return self.plan

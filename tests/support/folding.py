"""Tells whether a specialised kernel's values are in its code, which no result shows."""

from anydev.launch.prepared import Prepared


def passing_zeros(kernel):
    """Return the same code as a kernel whose launches pass zeros for the fixed values."""
    loaded = kernel._loaded
    zeroed = loaded.fixing(
        {at: bytes(len(it)) for at, it in loaded.fixed.items()}, loaded.info.block
    )
    ready = Prepared(kernel._context.planner, zeroed, kernel._live().lease)
    return kernel._general._variant(ready)


def is_folded(kernel):
    """Tell whether it has code of its own."""
    return kernel._live().lease is not kernel.module._live()

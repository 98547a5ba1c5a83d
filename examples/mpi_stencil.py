"""Diffuse heat on a plate that is split into strips: mpiexec -n 4 python mpi_stencil.py"""

import argparse
from pathlib import Path

import numpy as np
from mpi4py import MPI
from mpi4py.run import set_abort_status

import anydev

KERNELS = Path(__file__).with_name("kernels")


def exchange_halos(comm, strip, row):
    """Send the strip's first and last rows to its neighbours, and take theirs into its halo."""
    above = comm.rank - 1 if comm.rank > 0 else MPI.PROC_NULL
    below = comm.rank + 1 if comm.rank < comm.size - 1 else MPI.PROC_NULL
    for edge, receiver, halo, sender in ((1, above, -1, below), (-2, below, 0, above)):
        if receiver != MPI.PROC_NULL:
            anydev.copy(row, strip[edge])  # waits for the kernel that writes it
        comm.Sendrecv_replace(row, dest=receiver, source=sender)
        if sender != MPI.PROC_NULL:
            anydev.copy(strip[halo], row)


def simulate(comm, diffuse, plate, steps):
    """Return this rank's rows of the plate's interior after some steps."""
    dev, (height, width) = diffuse.device, plate.shape
    first, last = ((height - 2) * rank // comm.size for rank in (comm.rank, comm.rank + 1))
    now, following = (dev.upload(plate[first : last + 2]) for _ in range(2))
    row = dev.pinned(width, "float32")  # through the host, so that any MPI library will do
    for _ in range(steps):
        diffuse(following, now, width, last - first, cover=(width - 2, last - first))
        now, following = following, now
        exchange_halos(comm, now, row)
    return now[1:-1].numpy()


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cuda:local,host", help="default: %(default)s")
    parser.add_argument("--size", type=int, default=513, help="the plate's side, in cells")
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args(argv)
    world = MPI.COMM_WORLD
    if args.size - 2 < world.size:
        parser.error(f"{world.size} ranks need a --size of at least {world.size + 2}")

    # All ranks ask at once. One compiles, and the others wait for it and read the cache.
    diffuse = anydev.device(args.target).load(KERNELS / "heat.cl")["diffuse"]
    plate = np.random.default_rng(0).random((args.size, args.size), "float32")
    strips = world.gather(simulate(world, diffuse, plate, args.steps))
    compiles = world.reduce(anydev.cache.stats().compiles)
    if world.rank == 0:
        alone = simulate(MPI.COMM_SELF, diffuse, plate, args.steps)
        np.testing.assert_array_equal(np.concatenate(strips), alone)
        print(f"{world.size} ranks on {diffuse.device.target} match one process")
        print(f"the temperature's deviation fell from {plate.std():.4f} to {alone.std():.4f}")
        print(f"compiles among the ranks: {compiles}")


if __name__ == "__main__":
    try:
        main()
    except Exception:
        set_abort_status(1)  # or the other ranks would wait for this one for ever
        raise

"""Map a kernel over a Dask array, on a cluster of processes on this machine."""

import argparse
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import anydev

KERNELS = Path(__file__).with_name("kernels")
ECCENTRICITY = 0.6


def load(target):
    return anydev.device(target).load(KERNELS / "kepler.cl")["solve"]


def solve(mean, kernel):
    """Find where on its orbit a body is, at each of these times."""
    eccentric = np.empty_like(mean)
    kernel(eccentric, mean, ECCENTRICITY, mean.size, cover=mean.size)
    return eccentric


def warm_up(target):
    """Load the kernel in a worker, and tell whether that took a compile."""
    load(target)
    return anydev.cache.stats().compiles


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="default: ANYDEV_TARGET, else the best device")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--size", type=int, default=4_000_000)
    args = parser.parse_args(argv)

    mean = da.linspace(0, 2 * np.pi, args.size, chunks=args.size // 16 + 1).astype("float32")
    cluster = LocalCluster(
        n_workers=args.workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},  # no fixed port
    )
    with cluster, Client(cluster) as client:
        # All ask at once. One compiles, and the others wait for it and read the cache.
        compiles = sum(client.run(warm_up, args.target).values())
        # A kernel pickles as its target and source, so it goes into a task like any other value.
        kernel = load(args.target)
        result = mean.map_blocks(solve, kernel, meta=np.empty(0, "float32")).compute()
        assert compiles == sum(each.compiles for each in client.run(anydev.cache.stats).values())

    whole = mean.compute(scheduler="synchronous")
    np.testing.assert_array_equal(result, solve(whole, kernel))
    np.testing.assert_allclose(result - ECCENTRICITY * np.sin(result), whole, atol=1e-5)
    print(f"{args.workers} workers on {kernel.device.target} match one process")
    print(f"compiles among the workers: {compiles}")


if __name__ == "__main__":
    main()

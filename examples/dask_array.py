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


def count_compiles(client):
    return sum(stats.compiles for stats in client.run(anydev.cache.stats).values())


def map_over(client, target, mean):
    before = count_compiles(client)
    # All workers ask at once. One compiles, and the others wait for it and read the cache.
    # A kernel pickles as its target and source, so it travels like any other value.
    kernel, *_ = client.run(load, target).values()
    result = mean.map_blocks(solve, kernel, meta=np.empty(0, "float32")).compute()
    compiles = count_compiles(client) - before

    whole = mean.compute(scheduler="synchronous")
    np.testing.assert_array_equal(result, solve(whole, kernel))
    np.testing.assert_allclose(result - ECCENTRICITY * np.sin(result), whole, atol=1e-5)
    print(f"the workers on {kernel.device.target} match one process; their compiles: {compiles}")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", nargs="+", default=[None], help="default: the best device")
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
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or it still takes port 8787
    )
    with cluster, Client(cluster) as client:
        for target in args.target:
            map_over(client, target, mean)


if __name__ == "__main__":
    main()

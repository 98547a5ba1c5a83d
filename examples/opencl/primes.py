"""An ordinary PyOpenCL program, which lists the primes below a bound. It never names anydev.

python -m anydev_icd --target host examples/opencl/primes.py 1000000
"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array
from pyopencl.scan import ExclusiveScanKernel

SOURCE = """
kernel void test(global int* is_prime) {
    int n = get_global_id(0), prime = n > 1;
    for (int d = 2; prime && d <= n / d; d++) prime = n % d != 0;
    is_prime[n] = prime;
}

kernel void gather(global int* primes, global const int* is_prime, global const int* place) {
    int n = get_global_id(0);
    if (is_prime[n]) primes[place[n]] = n;
}
"""


def main(bound):
    context = cl.create_some_context()
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    program = cl.Program(context, SOURCE).build()

    is_prime = cl.array.empty(queue, bound, np.int32)
    tested = cl.Kernel(program, "test")(queue, (bound,), None, is_prime.data)
    count = int(cl.array.sum(is_prime).get())
    place = ExclusiveScanKernel(context, np.int32, "a + b", "0")(is_prime, is_prime.copy())
    primes = cl.array.empty(queue, count, np.int32)
    cl.Kernel(program, "gather")(queue, (bound,), None, primes.data, is_prime.data, place.data)

    found = primes.get()
    milliseconds = (tested.profile.end - tested.profile.start) / 1e6
    print(f"{queue.device.name} tested them in {milliseconds:.2f} ms")
    print(f"{count} primes, up to {found[-1]}, whose sum is {found.sum()}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

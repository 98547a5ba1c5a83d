"""Filters a microscope's stack of 128 x 256 x 256 with gputools, and compares with SciPy."""

import gputools
import numpy as np
from gputools.convolve import convolve, median_filter
from scipy import ndimage

SIGMA = 2.0


class Job:
    def __init__(self):
        gputools.init_device(id_platform=0, id_device=0, use_gpu=False)
        self.volume = np.random.default_rng(0).poisson(100, (128, 256, 256)).astype("float32")

    def run(self):
        return gputools.gaussian_filter(self.volume, SIGMA)

    def check(self, result):
        expected = ndimage.gaussian_filter(self.volume, SIGMA, mode="constant")
        np.testing.assert_allclose(result, expected, rtol=1e-4)


def other_filters(volume):
    weights = np.random.default_rng(1).random((3, 5, 5), "float32")
    inner = (slice(4, -4),) * 3
    for found, expected in (
        (gputools.max_filter(volume, 5), ndimage.maximum_filter(volume, 5)),
        (gputools.uniform_filter(volume, 5), ndimage.uniform_filter(volume, 5)),
        (median_filter(volume, 3), ndimage.median_filter(volume, 3)),
        (convolve(volume, weights), ndimage.convolve(volume, weights)),
        # This one samples an image, and the next has Reikna generate its transforms.
        (gputools.shift(volume, (1, 2.5, 0)), ndimage.shift(volume, (1, 2.5, 0), order=1)),
    ):
        np.testing.assert_allclose(found[inner], expected[inner], rtol=1e-4)
    centred = (volume - volume.mean()).astype("complex64")
    np.testing.assert_allclose(gputools.fft(centred), np.fft.fftn(centred), atol=0.1)


if __name__ == "__main__":
    job = Job()
    job.check(job.run())
    other_filters(job.volume[:32, :64, :64].copy())

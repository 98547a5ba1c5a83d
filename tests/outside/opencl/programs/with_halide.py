"""Sharpens a photograph of 2560 x 1536 with Halide's OpenCL target, and compares with SciPy."""

import halide as hl
import numpy as np
from scipy import ndimage

WIDTH, HEIGHT = 2560, 1536
LUMA = (0.299, 0.587, 0.114)
TAPS = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 1.5**2))
TAPS /= TAPS.sum()


def unsharp_mask(photo):
    """The usual schedule for a GPU: tiles of threads, with the first blur in local memory."""
    x, y, c, xi, yi = map(hl.Var, ("x", "y", "c", "xi", "yi"))
    gray, blur_y, blur_x, ratio, sharp = map(hl.Func, ("gray", "by", "bx", "ratio", "sharp"))
    edged = hl.BoundaryConditions.repeat_edge(photo)
    taps = [(offset, hl.f32(float(tap))) for offset, tap in enumerate(TAPS, -3)]
    gray[x, y] = sum(hl.f32(share) * edged[x, y, channel] for channel, share in enumerate(LUMA))
    blur_y[x, y] = sum(tap * gray[x, y + offset] for offset, tap in taps)
    blur_x[x, y] = sum(tap * blur_y[x + offset, y] for offset, tap in taps)
    ratio[x, y] = (2 * gray[x, y] - blur_x[x, y]) / gray[x, y]
    sharp[x, y, c] = ratio[x, y] * photo[x, y, c]

    sharp.bound(c, 0, 3).reorder(c, x, y).unroll(c).gpu_tile(x, y, xi, yi, 16, 16)
    ratio.compute_at(sharp, xi)
    blur_y.compute_at(sharp, x).gpu_threads(x, y)
    gray.compute_root().gpu_tile(x, y, xi, yi, 16, 16)
    return sharp


class Job:
    def __init__(self):
        self.pixels = np.random.default_rng(0).uniform(0.1, 1, (3, HEIGHT, WIDTH)).astype("float32")
        self.photo, self.result = hl.Buffer(self.pixels), hl.Buffer(np.empty_like(self.pixels))
        photo = hl.ImageParam(hl.Float(32), 3)
        target = hl.get_host_target().with_feature(hl.TargetFeature.OpenCL)
        self.sharpen = unsharp_mask(photo).compile_to_callable([photo], target)

    def run(self):
        self.photo.set_host_dirty()  # as a new photograph would be
        self.sharpen(self.photo, self.result)  # This copies the result back.
        return np.asarray(self.result)

    def check(self, result):
        gray = blurred = np.tensordot(LUMA, self.pixels, 1)
        for axis in (0, 1):
            blurred = ndimage.correlate1d(blurred, TAPS, axis, mode="nearest")
        np.testing.assert_allclose(result, (2 - blurred / gray) * self.pixels, atol=1e-4)


if __name__ == "__main__":
    job = Job()
    job.check(job.run())

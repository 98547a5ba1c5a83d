"""Integrates a Pilatus 2M frame of powder rings with pyFAI, and compares with its Cython code."""

import numpy as np
import pyFAI
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

FIRST_DEVICE = (0, 0)


class Job:
    def __init__(self):
        detector = pyFAI.detector_factory("Pilatus2M")
        self.integrator = AzimuthalIntegrator(
            dist=0.2, poni1=0.14, poni2=0.12, rot1=0.02, detector=detector, wavelength=1e-10
        )
        q = self.integrator.center_array(unit="q_nm^-1")
        rings = 20 + 2000 * np.sin(q) ** 40 / (1 + q)
        self.frame = np.random.default_rng(0).poisson(rings).astype("int32")

    def integrate(self, *implementation):
        return self.integrator.integrate1d(
            self.frame,
            1000,
            unit="q_nm^-1",
            error_model="poisson",
            polarization_factor=0.99,
            method=("bbox", "csr", *implementation),
        )

    def run(self):
        return self.integrate("opencl", FIRST_DEVICE)

    def check(self, result):
        assert result.method.impl == "OpenCL", result.method
        expected = self.integrate("cython")
        np.testing.assert_allclose(result.intensity, expected.intensity, rtol=1e-4)
        np.testing.assert_allclose(result.sigma, expected.sigma, rtol=1e-4)


def other_methods(job):
    """Integrate by histogram and by look-up table, in two dimensions, and with outliers cut."""
    integrator = job.integrator
    for call, bins, method, options in (
        (integrator.integrate1d, [500], ("no", "histogram"), {}),
        (integrator.integrate1d, [500], ("bbox", "lut"), {}),
        (integrator.integrate2d, [200, 36], ("bbox", "csr"), {}),
        (integrator.sigma_clip, [500], ("no", "csr"), {"error_model": "azimuthal"}),
    ):
        found, expected = (
            call(job.frame, *bins, method=(*method, *implementation), **options)
            for implementation in (("opencl", FIRST_DEVICE), ("cython",))
        )
        assert found.method.impl == "OpenCL", found.method
        np.testing.assert_allclose(found.intensity, expected.intensity, 2e-3, err_msg=str(method))


if __name__ == "__main__":
    job = Job()
    job.check(job.run())
    other_methods(job)

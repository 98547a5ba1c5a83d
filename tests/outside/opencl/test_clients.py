"""pyFAI, gputools, OpenCV and Halide give their reference results, from kernels that anydev ran."""

import json
from fnmatch import filter as matching

import pytest
from support.scripts import python

from outside.opencl import clients

# Each program checks its own results. But a client may fall back to its CPU code in silence, so
# each of these must be in the trace.
KERNELS = {
    "pyfai": """
        s32_to_float corrections4a csr_integrate4 histogram_1d_preproc lut_integrate4
        csr_sigma_clip4
    """,
    "gputools": """
        conv_sep3_x conv_sep3_y conv_sep3_z filter_3_x median_3 convolve3d_buf affine3 kernel_fft
    """,
    "opencv": """
        warpAffine RGB2Gray calculate_histogram calcLUT LUT row_filter_* col_filter
        stage1_with_sobel stage2_hysteresis morph resizeAREA_FAST KF inrange arithm_flip_* transpose
        split merge minmaxloc reduce reduce_horz_opt fft_multi_radix_* RGB2HSV BGR2Lab RGB2YUV_*
        threshold boxFilter medianFilter5 bilateral filter2D laplacian pyrDown pyrUp* resizeLN
        warpPerspective integral_sum_* calcLut sobel3 corner matchTemplate_* fastNlMeansDenoising
        polynomialExpansion updateFlow
    """,
    "halide": "_kernel_gray_* _kernel_sharp_*",
}


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("client", KERNELS)
def test_an_unchanged_program_runs_on_anydev(client, tmp_path):
    assert clients.installed(), "run `make test-outside`"
    trace = tmp_path / "trace.json"
    done = python(
        *("-m", "anydev_icd", "--verbose", "--target", "host"),
        clients.PROGRAMS / f"with_{client}.py",
        seconds=1150,
        ANYDEV_TRACE=trace,
        PYTHONPATH=clients.python_path(),
        XDG_CACHE_HOME=tmp_path,  # where the clients keep their binaries
    )
    events = json.loads(trace.read_text())["traceEvents"]
    (summary,) = [event for event in events if event["name"] == "summary"]
    ran = [row["kernel"] for row in summary["args"]["kernels"] if row["target"].startswith("host")]
    missing = [pattern for pattern in KERNELS[client].split() if not matching(ran, pattern)]
    assert ran and not missing, f"{missing} did not run:\n{done.stderr}"

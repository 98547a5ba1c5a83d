"""Calls OpenCV on `UMat`s, and compares with the same calls on arrays, which run its CPU code."""

import cv2
import numpy as np

TURN = cv2.getRotationMatrix2D((300, 200), 7, 1.1)
TILT = np.array([[1, 0.05, 3], [0.02, 1, -4], [1e-5, 2e-5, 1]])
BOX = np.ones((5, 5), "uint8")


def scene(width, height):
    """Draw discs of many colours under some noise."""
    chance = np.random.default_rng(0)
    frame = np.full((height, width, 3), 90, "uint8")
    for _ in range(200):
        x, y, radius, *colour = chance.integers((width, height, height // 8, 255, 255, 255))
        cv2.circle(frame, (x, y), radius, [*map(int, colour)], -1, cv2.LINE_AA)
    return cv2.add(frame, chance.integers(0, 12, frame.shape, "uint8"))


def assert_close(found, expected, tolerance, stray=0.0, name=""):
    """Allow a difference of `tolerance` everywhere, and any in the share `stray` of the values."""
    found, expected = (
        np.asarray(each.get() if isinstance(each, cv2.UMat) else each, float)
        for each in (found, expected)
    )
    assert found.shape == expected.shape and expected.any(), name
    difference = np.abs(found - expected)
    share = np.mean(~(difference <= tolerance))
    assert share <= stray, f"{name}: {share:.3%} differ, by up to {difference.max()}"


def outline(frame):
    """Straighten a video's frame, and find its gradients and its edges."""
    gray = cv2.cvtColor(cv2.warpAffine(frame, TURN, (1920, 1080)), cv2.COLOR_BGR2GRAY)
    smooth = cv2.GaussianBlur(cv2.equalizeHist(gray), (5, 5), 1.2)
    slope = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    edges = cv2.morphologyEx(cv2.Canny(smooth, 80, 160), cv2.MORPH_CLOSE, BOX)
    return cv2.resize(slope, (960, 540), interpolation=cv2.INTER_AREA), edges


class Job:
    def __init__(self):
        assert cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
        self.frame = scene(1920, 1080)

    def run(self):
        return [result.get() for result in outline(cv2.UMat(self.frame))]

    def check(self, results):
        (slope, edges), expected = results, outline(self.frame)
        assert_close(slope, expected[0], 10, stray=0.01, name="slope")
        assert_close(edges, expected[1], 0, stray=0.01, name="edges")


def other_calls():
    """Left out, as OpenCV 5.1 runs them on the CPU: remap, copyMakeBorder, meanStdDev, gemm."""
    colour = scene(640, 480)
    gray = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    real, moved = gray.astype("float32") / 255, np.roll(gray, 2, axis=1)
    across, down = np.meshgrid(*(np.arange(n, dtype="float32") * 0.9 + 0.25 for n in (640, 480)))
    weights = np.random.default_rng(1).random((7, 7), "float32") / 25
    table = np.arange(256, dtype="uint8")[::-1].copy()
    wrong = []

    def compare(call, *arrays, tolerance=0, stray=0.0):
        name = f"line {call.__code__.co_firstlineno}"
        try:
            assert_close(call(*map(cv2.UMat, arrays)), call(*arrays), tolerance, stray, name)
        except AssertionError as error:
            wrong.append(str(error))

    compare(lambda a, b: cv2.add(a, b), gray, moved)
    compare(lambda a, b: cv2.absdiff(a, b), gray, moved)
    compare(lambda a, b: cv2.addWeighted(a, 0.3, b, 0.6, 5), gray, moved, tolerance=1)
    compare(lambda a, b: cv2.compare(a, b, cv2.CMP_GT), gray, moved)
    compare(lambda a: cv2.exp(a), real, tolerance=1e-5)
    compare(lambda a, b: cv2.cartToPolar(a, b)[1], across, down, tolerance=0.01)
    compare(lambda a: cv2.inRange(a, (20, 30, 40), (200, 210, 220)), colour)
    compare(lambda a: cv2.LUT(a, table), gray)
    compare(lambda a: cv2.flip(a, -1), colour)
    compare(lambda a: cv2.transpose(a), gray)
    compare(lambda a: cv2.merge(cv2.split(a)[::-1]), colour)
    compare(lambda a: cv2.normalize(a, None, 0, 9, cv2.NORM_MINMAX), real, tolerance=1e-5)
    compare(lambda a: cv2.sumElems(a), colour)
    compare(lambda a: cv2.minMaxLoc(a)[:2], real)
    compare(lambda a: cv2.countNonZero(a), cv2.absdiff(gray, moved))
    compare(lambda a: cv2.reduce(a, 1, cv2.REDUCE_SUM), real, tolerance=1e-2)
    compare(lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), real, tolerance=0.1)
    compare(lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2HSV), colour, tolerance=1)
    compare(lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2Lab), colour, tolerance=2)
    compare(lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2YUV_I420), colour, tolerance=1)
    compare(lambda a: cv2.threshold(a, 100, 255, cv2.THRESH_BINARY)[1], gray)
    compare(lambda a: cv2.blur(a, (7, 7)), colour, tolerance=1)
    compare(lambda a: cv2.medianBlur(a, 5), gray)
    compare(lambda a: cv2.bilateralFilter(a, 5, 40, 3), gray, tolerance=1)
    compare(lambda a: cv2.filter2D(a, -1, weights), real, tolerance=1e-5)
    compare(lambda a: cv2.Laplacian(a, cv2.CV_32F, ksize=5), real, tolerance=1e-3)
    compare(lambda a: cv2.erode(a, BOX), colour)
    compare(lambda a: cv2.pyrUp(cv2.pyrDown(a)), colour, tolerance=1)
    compare(lambda a: cv2.resize(a, (901, 333)), colour, tolerance=1)
    compare(lambda a: cv2.warpPerspective(a, TILT, (640, 480)), real, tolerance=0.03)
    compare(lambda a: cv2.integral(a), gray)
    compare(lambda a: cv2.calcHist([a], [0], None, [256], [0, 256]), gray)
    compare(lambda a: cv2.createCLAHE().apply(a), gray, tolerance=1)
    compare(lambda a: cv2.cornerHarris(a, 3, 3, 0.04), real, tolerance=1e-5)
    compare(
        lambda a, b: cv2.matchTemplate(a, b, cv2.TM_CCORR),
        real,
        real[:9, :9].copy(),
        tolerance=1e-3,
    )
    compare(lambda a: cv2.fastNlMeansDenoising(a), gray[:96, :128].copy(), tolerance=1)
    compare(
        lambda a, b: cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 13, 3, 5, 1.1, 0),
        gray,
        moved,
        tolerance=0.1,
        stray=0.02,
    )
    assert not wrong, "\n".join(wrong)


if __name__ == "__main__":
    job = Job()
    job.check(job.run())
    other_calls()

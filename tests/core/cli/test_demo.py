"""`anydev demo`."""

import os

import numpy as np
import pytest
from PIL import Image
from support.needs import need

from anydev.cli import main
from anydev.cli.demo import pictures, pipeline, reference

RGB = np.random.default_rng(0).integers(0, 256, (37, 53, 3), "uint8")


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("in.png")


def verdicts(output):
    """Map each row's target, less its index, to its result."""
    table = output.split("\n\n")[1].splitlines()[1:]
    return [(row.split()[0].partition(":")[0], row.split()[-1]) for row in table]


def test_every_device_is_right(capsys):
    assert main(["demo", "in.png"]) == 0
    *rows, numpy = verdicts(capsys.readouterr().out)
    assert {(target, "ok") for target in ("host", "opencl", "sycl")} <= set(rows)
    assert numpy == ("-", "reference")
    assert Image.open("anydev-demo.png").format == "PNG"
    need("vulkan", "opengl")
    assert {("vulkan", "ok"), ("opengl", "ok")} <= set(rows)


def test_the_generated_picture(capsys):
    assert main(["demo", "--target", "host", "-o", "my résults.png"]) == 0
    assert verdicts(capsys.readouterr().out) == [("host", "ok"), ("-", "reference")]
    assert len(Image.open("my résults.png").getcolors(2**24)) > 10_000


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 700)])
def test_odd_sizes(size):
    Image.fromarray(RGB).resize(size).save("odd.png")
    assert main(["demo", "odd.png", "--target", "host,vulkan"]) == 0


def test_the_reference_does_what_its_names_say():
    dot = np.zeros((11, 11, 3), "uint8")
    dot[5, 5] = (255, 0, 0)
    blurred = reference.unpack(reference.blur(reference.pack(dot)))
    assert blurred[5, :, 0].tolist() == [0, 0, 2, 8, 15, 19, 15, 8, 2, 0, 0]
    assert not blurred[..., 1:].any()
    step = reference.pack(np.repeat([[10, 10, 30, 30]], 3, 0)[..., None].repeat(3, -1))
    assert reference.edges(step).tolist() == [[0, 80, 80, 0]] * 3
    assert reference.histogram(step)[[10, 30]].tolist() == [6, 6]


@pytest.mark.needs("vulkan-cpu")
@pytest.mark.parametrize(("fault", "verdict"), [("wrong", "WRONG"), ("raises", "FAILED")])
def test_a_bad_device_fails_the_run_and_hides_no_other(monkeypatch, capsys, fault, verdict):
    honest = pipeline.on_device

    def on_device(dev, pixels):
        if dev.backend != "host":
            return honest(dev, pixels)
        if fault == "raises":
            raise OSError("the driver fell over")
        return honest(dev, pixels ^ 0x40)

    monkeypatch.setattr(pipeline, "on_device", on_device)
    assert main(["demo", "in.png", "--target", "host,vulkan-cpu"]) == 1
    output, errors = capsys.readouterr()
    assert verdicts(output)[:2] == [("host", verdict), ("vulkan", "ok")]
    assert ("fell over" if fault == "raises" else "host: blur differs from NumPy") in errors
    assert os.path.exists("anydev-demo.png")
    assert main(["demo", "in.png", "--target", "host", "-o", "none.png"]) == 1
    assert not os.path.exists("none.png")


def read(picture, name="saved.png", **settings):
    picture.save(name, **settings)
    return np.asarray(pictures.read(name))


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "PA", "RGBA", "CMYK", "YCbCr", "LAB"])
def test_any_mode_reads_as_rgb(mode):
    grey = np.kron(RGB[:4, :4, :1] // 128 * 255, np.ones((8, 8, 3), "uint8"))
    picture = Image.fromarray(grey).convert("P" if mode == "PA" else mode).convert(mode)
    np.testing.assert_allclose(read(picture, "saved.tiff"), grey, atol=2)


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.png", "<u2", 65535),
        ("a.tiff", ">u2", 65535),
        ("a.pgm", "i4", 65535),
        ("a.tiff", "f4", 1),
    ],
)
def test_deep_grey_is_scaled_not_clipped(name, dtype, white):
    deep = np.rint(RGB[..., 0] / 255 * 65535) / 65535 * white
    picture = Image.fromarray((deep if white == 1 else np.rint(deep)).astype(dtype))
    np.testing.assert_array_equal(read(picture, name), RGB[..., :1].repeat(3, -1))


def test_floats_beyond_one_are_stretched():
    picture = Image.fromarray(np.float32([[-10, 40, 245, np.nan, np.inf]]))
    assert read(picture, "a.tiff")[0, :, 0].tolist() == [0, 50, 255, 0, 255]


def test_transparency_is_over_white():
    picture = Image.fromarray(np.uint8([[[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 0, 128]]]))
    assert read(picture).tolist() == [[[255, 255, 255], [255, 0, 0], [127, 127, 127]]]
    assert read(Image.new("P", (1, 1)), "a.gif", transparency=0).tolist() == [[[255, 255, 255]]]


def test_exif_rotation_is_obeyed_and_bad_exif_ignored():
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(read(Image.fromarray(np.rot90(RGB)), exif=exif), RGB)
    np.testing.assert_array_equal(read(Image.fromarray(RGB), exif=b"Exif\0\0rubbish!"), RGB)


def test_only_a_picture_too_large_for_some_device_is_reduced():
    assert pictures.fitted(Image.new("L", (8192, 4096))).size == (8192, 4096)
    assert pictures.fitted(Image.new("L", (8193, 4096))).size == (4097, 2048)
    assert pictures.fitted(Image.new("L", (1, 2_000_000))).size == (1, 1_000_000)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["missing.png"], "cannot read missing.png: No such file"),
        (["."], "cannot read .: Is a directory"),
        (["empty.png"], "cannot read empty.png: it is not a picture"),
        (["cut.png"], "cannot read cut.png: image file is truncated"),
        (["in.png", "-o", "./in.png"], "it is the input picture"),
        (["in.png", "-o", "link.png"], "it is the input picture"),
        (["in.png", "-o", "no/out.png"], "there is no folder no"),
        (["in.png", "-o", "out.jpg"], "must end in .png"),
        (["in.png", "--target", "hots"], "unknown flag 'hots'"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_bad_arguments_get_one_clear_message(tmp_path, capsys, arguments, expected):
    before = (tmp_path / "in.png").read_bytes()
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(before[:2000])
    (tmp_path / "link.png").symlink_to("in.png")
    assert main(["demo", *arguments]) == 1
    errors = capsys.readouterr().err
    assert expected in errors
    assert errors.count("\n") == 1
    assert (tmp_path / "in.png").read_bytes() == before


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["cuda", "opencl-nvidia"])
def test_the_demo_is_right_on_a_gpu(target, tmp_path):
    assert main(["demo", "--target", target, "-o", str(tmp_path / "out.png")]) == 0
    assert (tmp_path / "out.png").stat().st_size

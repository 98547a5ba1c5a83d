"""What is said when the driver does not start, and when that is worth a warning."""

import pytest
from backends.cuda import drivers
from support.scripts import run_script

from anydev_cuda import starting, toolkit

FALL_BACK = """
    import warnings, anydev
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for target in ("cuda,host", "cuda-fp64,host"):
            assert anydev.device(target).backend == "host"
    for each in caught:
        print(each.category.__name__, each.message)
"""
NO_BINDINGS = "import sys; sys.modules['cuda.bindings.driver'] = None"
cuda13 = pytest.mark.skipif(toolkit.major() != 13, reason="is for anydev-cuda")


def warning(folder, version, status, before="", visible=None):
    driver = drivers.failing(folder, version, status)
    return run_script(before, FALL_BACK, CUDA_VISIBLE_DEVICES=visible, **driver)


@pytest.mark.parametrize(
    ("version", "status", "before", "said"),
    [
        pytest.param(
            12040,
            0,
            "",
            ["CUDA 12.4", "pip uninstall -y anydev-cuda && pip install ./plugins/cuda12"],
            marks=cuda13,
        ),
        (11080, 0, "", ["CUDA 11.8", "Install NVIDIA's driver, release 5"]),
        (13000, 803, "", ["SYSTEM_DRIVER_MISMATCH", "reboot"]),
        (13000, 0, NO_BINDINGS, ["cuda-bindings cannot be", "pip install ./plugins/cuda"]),
    ],
)
def test_an_unusable_gpu_is_warned_of_once(tmp_path, version, status, before, said):
    printed = warning(tmp_path, version, status, before)
    assert printed.count("RuntimeWarning") == 1
    assert all(words in printed for words in said), printed


@pytest.mark.parametrize(("version", "status"), [(11080, 100), (13000, 803)])
def test_a_hidden_gpu_is_not(tmp_path, version, status):
    assert warning(tmp_path, version, status, visible="") == ""


@pytest.mark.parametrize(
    ("status", "card", "module", "visible", "expected"),
    [
        (None, "0x10de 0x030200", False, None, True),  # no driver
        (None, "0x10de 0x030000", False, "1,0", True),
        (None, "0x10de 0x030200", False, "-1", False),
        (None, "0x10de 0x060400", False, None, False),  # a bridge
        (None, "0x8086 0x030000", False, None, False),
        (34, "0x8086 0x030000", False, None, False),  # a toolkit's stub
        (100, "0x8086 0x030000", False, None, False),  # a login node
        (100, "0x10de 0x030200", True, None, False),  # a job that was given no GPU
        (100, "0x10de 0x030200", False, None, True),
        (3, "0x8086 0x030000", True, "GPU-1f", True),  # after a fork
    ],
)
def test_whether_a_gpu_is_there(tmp_path, monkeypatch, status, card, module, visible, expected):
    (device := tmp_path / "0000:01:00.0").mkdir()
    for name, value in zip(("vendor", "class"), card.split(), strict=True):
        (device / name).write_text(f"{value}\n")
    monkeypatch.setattr(starting, "_PCI_DEVICES", tmp_path)
    monkeypatch.setattr(starting, "_KERNEL_MODULE", tmp_path if module else tmp_path / "absent")
    monkeypatch.setattr(starting, "_status", status)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert starting.has_gpu() is expected


def test_a_mac_is_told_that_it_has_no_cuda():
    printed = run_script("""
        import sys
        sys.modules["cuda"] = None
        import anydev, anydev_cuda
        sys.platform = "darwin"
        try:
            anydev_cuda.anydev_devices()
        except anydev.TargetError as error:
            print(error)
    """)
    assert "macOS has no CUDA" in printed


@pytest.mark.parametrize(
    ("installed", "bindings", "release", "on_cuda_12"),
    [
        (["anydev-cuda"], 13, 13, "pip uninstall -y anydev-cuda && pip install ./plugins/cuda12"),
        (["anydev-cuda"], 12, 13, "pip uninstall -y anydev-cuda && pip install ./plugins/cuda12"),
        (["anydev-cuda12"], 12, 12, None),
        (["anydev-cuda12"], 13, 12, "run: pip install ./plugins/cuda12"),
        (["anydev-cuda", "anydev-cuda12"], 12, 12, None),
        (["anydev-cuda", "anydev-cuda12"], 13, 13, "pip install ./plugins/cuda12"),
    ],
)
def test_which_release_counts(monkeypatch, installed, bindings, release, on_cuda_12):
    monkeypatch.setattr(toolkit, "_is_installed", installed.__contains__)
    monkeypatch.setattr(toolkit, "bindings_major", lambda: bindings)
    monkeypatch.setattr(toolkit, "major", toolkit.major.__wrapped__)
    assert toolkit.major() == release
    assert not starting._too_old(13000)
    said = starting._too_old(12000)
    assert said.endswith(on_cuda_12) if on_cuda_12 else not said

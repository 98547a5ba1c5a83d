"""What must work, or fail clearly, where there is no GPU."""

from types import SimpleNamespace

import pytest
from backends.cuda.samples import BASICS, run_python
from cuda.bindings.driver import CUresult, CUstream

import anydev
import anydev_cuda
from anydev_cuda.errors import translate
from anydev_cuda.streams import foreign_handle


def test_asking_for_cuda_says_what_is_missing():
    program = """
        import anydev
        try:
            anydev.device("cuda")
        except anydev.TargetError as error:
            print(error)
        print(anydev.device("cuda,host").backend)
    """
    printed = run_python(program, CUDA_VISIBLE_DEVICES="")
    assert "Install NVIDIA's driver" in printed or "CUDA_VISIBLE_DEVICES=''" in printed
    assert printed.split()[-1] == "host"


def test_a_failed_compile_leaves_the_limit_on_the_stack(tmp_path):
    (source := tmp_path / "k.cu").write_text("#error broken\n")
    program = f"""
        import resource
        from concurrent.futures import ThreadPoolExecutor
        from anydev.cli import main
        limit = 4 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]
        resource.setrlimit(resource.RLIMIT_STACK, limit)
        command = ["build", {str(source)!r}, "--target", "cuda-sm_80", "-o", "k.anydev"]
        assert main(command)
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(main, [command] * 8))
        print(resource.getrlimit(resource.RLIMIT_STACK) == limit)
    """
    assert run_python(program, quiet=False, CUDA_VISIBLE_DEVICES="") == "True\n"


def test_a_bundle_carries_a_cubin_and_ptx(tmp_path):
    path = tmp_path / "k.anydev"
    program = f"""
        from anydev.cli import main
        assert not main(["build", BASICS, "--target", "cuda-sm_80", "-o", {str(path)!r}])
    """
    printed = run_python(program, CUDA_VISIBLE_DEVICES="")
    assert "cubin" in printed
    assert "ptx" in printed
    assert path.stat().st_size > BASICS.stat().st_size


def test_a_bundle_needs_an_architecture():
    with pytest.raises(anydev.TargetError, match="cuda-sm_80"):
        anydev_cuda.anydev_bundle_formats(frozenset({"fp64"}))


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("OUT_OF_MEMORY", anydev.OutOfMemoryError),
        ("ILLEGAL_ADDRESS", anydev.DeviceLostError),
        ("ASSERT", anydev.DeviceLostError),
        ("INVALID_VALUE", anydev.ModuleError),
    ],
)
def test_statuses_become_errors(status, kind):
    error = translate(getattr(CUresult, f"CUDA_ERROR_{status}"), "cuCall", anydev.ModuleError)
    assert type(error) is kind
    assert status in str(error)
    assert str(error.__cause__) == f"cuCall returned CUDA_ERROR_{status}"


def test_streams_are_borrowed_in_every_spelling():
    handle = 0x7F0012345000
    spellings = [
        handle,
        CUstream(handle),
        SimpleNamespace(ptr=handle),
        SimpleNamespace(cuda_stream=handle),
        SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ]
    assert [*map(foreign_handle, spellings)] == [handle] * 5
    assert foreign_handle(0) == 1


@pytest.mark.parametrize("native", ["default", 1.5, True, -1, 7, 2**70, SimpleNamespace(ptr=2)])
def test_other_things_are_not_borrowed(native):
    with pytest.raises(anydev.ArgumentError, match="stream"):
        foreign_handle(native)

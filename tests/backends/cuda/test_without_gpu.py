"""What must work, or fail clearly, where there is no GPU."""

from types import SimpleNamespace

import pytest
from backends.cuda.samples import BASICS, KERNELS, build, run_python
from cuda.bindings.driver import CUresult, CUstream

import anydev
import anydev_cuda
from anydev.plugin import Code
from anydev_cuda import linker
from anydev_cuda.errors import translate
from anydev_cuda.formats.cubin import Cubin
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


@pytest.fixture
def behind(monkeypatch):
    """A GPU whose driver finds all code too new, so that nvJitLink gets it."""

    def refuse(device, kind, data, options):
        ptx = "Unsupported .version 8.0; current version is '7.8'"
        raise anydev.CompileError("cuLinkAddData", ptx if kind == "PTX" else "newer than toolkit")

    monkeypatch.setattr(linker, "_run", refuse)
    monkeypatch.setattr(linker, "cuda_version", lambda: "12.0")
    return SimpleNamespace(sm=90)


def test_a_fault_in_ptx_is_not_blamed_on_an_older_driver(behind):
    text = (KERNELS / "add.ptx").read_bytes()
    assert Cubin(linker.assemble(behind, Code(format="ptx", data=text))).sm == 90
    with pytest.raises(anydev.CompileError, match=r"<source>, line 16.*addd") as caught:
        linker.assemble(behind, Code(format="ptx", data=text.replace(b"add.f32", b"addd.f32")))
    assert "Update the driver" not in str(caught.value)


def test_an_undefined_function_is_refused_even_after_ptx_that_was_too_new(behind, capfd):
    too_new = (KERNELS / "add.ptx").read_bytes().replace(b".version 8.0", b".version 9.9")
    with pytest.raises(anydev.CompileError, match="Update the driver"):
        linker.assemble(behind, Code(format="ptx", data=too_new))
    text = "__device__ int elsewhere(); __global__ void k(int* x) { *x = elsewhere(); }"
    parts = build(text, options=("-rdc=true",)).data
    with pytest.raises(anydev.ModuleError, match="Nor could nvJitLink") as caught:
        linker.link(behind, "CUBIN", parts, Cubin(parts).architecture)
    assert "elsewhere" in str(caught.value) + capfd.readouterr().err  # where 12.8 writes it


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

"""The target grammar, on a machine of made-up devices."""

import gc
import pickle
import re
import warnings
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fakes import Listing, card

import anydev
from anydev import Target, TargetError
from anydev.cli import main
from anydev.plugin import hookimpl
from anydev.registry import shipped
from anydev.system.machine import this_machine
from anydev.targets import flags
from anydev.targets.routing import _LOCAL_RANKS

HERE = this_machine()
ELSEWHERE = "arm-64-osx" if HERE != "aarch64-macos" else "x86-64-linux"


class NoDriver(Listing):
    @hookimpl
    def anydev_devices(self):
        raise TargetError("no driver was found. Install it.")


@pytest.fixture(autouse=True)
def machine(no_backends, register, monkeypatch):
    """Three NVIDIA cards, which OpenCL also lists, a CPU, and a card that takes only WGSL."""
    for variable in _LOCAL_RANKS:
        monkeypatch.delenv(variable, raising=False)
    nvidia, cpu = ["gpu", "nvidia", "fp64"], ["cpu", "fp64", "avx2"]
    cards = {"old": ["sm_75"], "new": ["sm_90", "fp16"], "newest": ["sm_100", "fp16"]}
    register(Listing(*(card(n, nvidia + more, rank=90) for n, more in cards.items())), "cuda")
    register(Listing(card("cpu", cpu, rank=80), card("debug", [*cpu, "debug"], rank=80)), "host")
    opencl = Listing(card("cl cpu", [*cpu, "turbo"], rank=50), card("cl gpu", nvidia, rank=50))
    opencl.anydev_flags = ["turbo", "absent"]
    register(opencl, "opencl")
    shaders = Listing(
        card("vk", ["gpu", "amd"], "wgsl", apis=("vulkan", "webgpu"), rank=99),
        card("gl", ["gpu", "amd"], "wgsl", apis=("opengl", "webgpu"), rank=99),
    )
    for api in ("opengl", "vulkan", "webgpu", "metal"):
        register(shaders, api)
    register(NoDriver(), "driverless")


def message(target):
    with pytest.raises(TargetError) as raised:
        anydev.device(target)
    return str(raised.value)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("cuda", "old"),
        ("cuda:2", "newest"),
        ("cuda-fp16", "new"),
        ("fp16-cuda:1", "newest"),
        ("cuda-sm_80", "new"),
        ("cuda-sm_91", "newest"),
        ("  CUDA-FP16 : 1 , host ", "newest"),
        ("opencl", "cl cpu"),
        ("opencl-gpu", "cl gpu"),
        ("host", "cpu"),
        ("host-debug", "debug"),
        ("debug", "debug"),
        ("webgpu:1", "gl"),
        ("wgpu", "vk"),
        # Halide's spellings
        ("host-cuda", "old"),
        (f"{HERE}-avx512-cuda-cuda_capability_80-jit", "new"),
        ("host-opencl-cl_doubles", "cl cpu"),
        ("cuda-cl_half", "new"),
        (HERE, "cpu"),
        (f"{HERE}-avx2-debug", "debug"),
        ("host-jit", "cpu"),
        # No API flag: GPUs, then rank; and only devices that take OpenCL C, unless told
        ("auto", "old"),
        ("gpu-fp64", "old"),
        ("gpu:3", "cl gpu"),
        ("cpu", "cpu"),
        ("turbo", "cl cpu"),
        ("wgsl", "vk"),
        ("amd-wgsl:1", "gl"),
        # A comma skips what is not installed, has no driver, or matches nothing
        ("sycl,driverless,metal,cuda-sm_120,cuda:3,amd,opencl-absent,host", "cpu"),
        ("sycl-via_cuda,host", "cpu"),
        ("host-turbo,opencl-turbo", "cl cpu"),
        ("host,cuda", "cpu"),
    ],
)
def test_a_target_opens_its_device(target, name):
    dev = anydev.device(target)
    assert dev.name == name
    assert dev is anydev.device(Target.parse(target)) is anydev.device(str(dev.target))
    assert dev is anydev.devices(target)[0] is anydev.device(dev)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("cuda-fp46", ["unknown flag 'fp46'", "Did you mean 'fp64'?"]),
        ("cdua", ["unknown flag 'cdua'", "Did you mean 'cuda'?"]),
        ("sycl", ["not installed", "pip install ./plugins/sycl"]),
        ("driverless", ["driverless backend is not usable: no driver was found. Install it."]),
        ("metal", ["found no device", "use vulkan, opengl"]),
        ("opencl-gpu-turbo", ["(cl cpu) lacks gpu", "(cl gpu) lacks turbo"]),
        ("amd", ["vulkan (vk) lacks opencl_c", "cuda:0 (old) lacks amd"]),
        ("cuda-fp16:2", ["indices end at 1", ":1 is newest"]),
        ("cuda-opencl", ["more than one API flag", "'cuda,opencl'"]),
        ("host,cuda-host", ["more than one API flag"]),
        (f"{ELSEWHERE},host", [f"this machine is {HERE}"]),
        ("cuda-fp46,host", ["unknown flag 'fp46'"]),
        ("sycl-fp46,host", ["unknown flag 'fp46'"]),
        ("gpu-fp46,host", ["unknown flag 'fp46'"]),
        ("sycl,driverless", ["no alternative", "- the sycl backend", "- the driverless backend"]),
        ("renderscript", ["withdrawn", "vulkan"]),
    ],
)
def test_a_target_with_no_device_says_why(target, words):
    said = message(target)
    assert [word for word in words if word not in said] == [], said


def test_an_unknown_leading_flag_is_skipped_with_a_warning_at_the_caller():
    with pytest.warns(match="unknown flag 'tpu'") as warned:
        assert anydev.device("tpu-fp64,host").name == "cpu"
        assert anydev.devices("tpu") == []
    assert {warning.filename for warning in warned} == {__file__}


def test_devices_lists_the_matches_best_first():
    def names(target=None):
        return [dev.name for dev in anydev.devices(target)]

    assert names() == ["vk", "gl", "old", "new", "newest", "cl gpu", "cpu", "cl cpu"]
    assert names("host,fp16,cuda") == ["cpu", "new", "newest", "old"]
    assert names("sycl") == names("driverless") == names("cuda-amd") == []


def test_a_devices_own_target_is_the_shortest_that_reopens_it():
    targets = [str(dev.target) for dev in anydev.devices("webgpu,cuda:1,host,debug")]
    assert targets == ["vulkan", "opengl", "cuda:1", "host", "host-debug"]


def test_no_target_means_the_variable_and_then_auto(monkeypatch):
    assert anydev.device().name == "old"
    monkeypatch.setenv("ANYDEV_TARGET", " opencl-gpu ")
    assert (anydev.device().name, anydev.device("host").name) == ("cl gpu", "cpu")
    monkeypatch.setenv("ANYDEV_TARGET", "cdua")
    assert message(None).startswith("ANYDEV_TARGET: unknown flag")


@pytest.mark.parametrize(
    "variable", ["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"]
)
def test_local_follows_the_launchers_rank(variable, monkeypatch):
    assert anydev.device("cuda:local").name == "old"
    monkeypatch.setenv("SLURM_LOCALID", "0")  # the other launchers run inside Slurm's jobs
    for rank, name in enumerate(["old", "new", "newest", "old"]):
        monkeypatch.setenv(variable, str(rank))
        assert anydev.device("cuda:local").name == name
        assert anydev.device("host:local").name == "cpu"
    assert anydev.device("cuda-fp16:local").name == "newest"
    monkeypatch.setenv(variable, "-1")
    assert variable in message("cuda:local")


@pytest.mark.parametrize(
    "text",
    ["", " ", "cuda,", ",cuda", "cuda-", "cuda--gpu", "cuda:", "cuda:-1", "cuda:1:2", "cuda:first",
     "cuda gpu", "cüda", "cuda:" + "9" * 5000, "cuda:1-fp64", None, 3, b"cuda"],
    ids=lambda text: ascii(text)[:20],
)  # fmt: skip
def test_bad_syntax(text):
    with pytest.raises(TargetError, match="target"):
        Target.parse(text)


def test_a_target_is_a_value():
    target = Target.parse(" NoSuch-GPU-gpu : 007 , Host:local ")
    assert str(target) == "nosuch-gpu:7,host:local"
    assert eval(repr(target)) == Target(target) == pickle.loads(pickle.dumps(target)) == target
    assert len({target, Target(str(target)), Target("host")}) == 2
    with pytest.raises(AttributeError):
        target.text = "host"


WORDS = [*sorted(flags.STANDARD | set(shipped.FOLDERS)), "auto", "jit", "local", "sm_80", "0", "1"]
WORDS += [HERE, ELSEWHERE, "x86", "64", "driverless", "turbo"]
NEAR_TARGETS = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from([*"------,,:: _", ""])).map("".join),
    max_size=5,
).map(lambda parts: "".join(parts).rstrip("-,:"))


@settings(max_examples=400)
@given(NEAR_TARGETS | st.text(max_size=20))
def test_any_text_gives_a_device_or_a_target_error(text):
    with warnings.catch_warnings(action="ignore"):
        try:
            canonical = str(Target.parse(text))
            assert str(Target.parse(canonical)) == canonical
            assert re.fullmatch(r"[-a-z0-9_:,]+", canonical)
            assert anydev.device(text) is anydev.device(canonical)
        except TargetError as error:
            assert str(error)


def test_a_remembered_failure_keeps_none_of_the_callers_objects():
    def ask(local):
        assert anydev.devices("driverless") == []
        return weakref.ref(local)

    gone = ask(Listing())
    gc.collect()
    assert gone() is None


class Ailing(Listing):
    """Its devices are broken if their names say so."""

    def __init__(self, *names, **fields):
        super().__init__(*(card(name, ["gpu"], rank=100, **fields) for name in names))
        self.asked = []

    @hookimpl
    def anydev_diagnose(self, info):
        self.asked.append(info.name)
        if info.name == "raises":
            raise OSError("it fell over")
        return "it builds nothing. Install another." if info.name == "broken" else None


def test_only_an_index_picks_a_broken_device(register, monkeypatch):
    register(backend := Ailing("broken", "good", "raises", "fine"), "ailing")
    assert anydev.device("ailing:0").name == "broken" and not backend.asked
    assert {anydev.device(t).name for t in ("ailing", "auto", "gpu", "ailing,host")} == {"good"}
    assert backend.asked == ["broken", "good"]
    assert [str(dev.target) for dev in anydev.devices("ailing")] == ["ailing:1", "ailing:3"]
    assert not {"broken", "raises"} & {dev.name for dev in anydev.devices()}
    assert [anydev.device(f"gpu:{i}").name for i in range(2)] == ["broken", "good"]
    for rank, name in enumerate(["good", "fine", "good"]):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        assert anydev.device("ailing:local").name == name


def test_a_backends_only_device_is_broken(register):
    register(Ailing("broken"), "ailing")
    dev = anydev.device("ailing:0")
    assert anydev.device(dev.target) is dev
    assert "ailing:0 (broken): it builds nothing. Install another." in message("ailing")
    with pytest.warns(RuntimeWarning, match="it builds nothing"):
        assert anydev.device("ailing,host").name == "cpu"


def test_a_driver_that_computes_wrongly_warns_when_it_opens(register, capsys):
    register(Ailing("good", warning="it adds badly"), "ailing")
    dev = anydev.device("ailing")
    with pytest.warns(RuntimeWarning, match="ailing: it adds badly"):
        dev.sync()
    dev.release()
    assert main(["devices"]) == 0
    assert "Warning for ailing: it adds badly" in capsys.readouterr().out

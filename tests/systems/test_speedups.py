"""The C extensions as zig builds them at first use, on whichever system runs the tests.

Each script hides the extensions that are installed, as if there had been no compiler.
"""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
from support.scripts import run_script

CORE = [f"anydev.speedups.{name}" for name in ("_copier", "_launcher", "_recycling")]

HIDE = """
    import sys

    class NotInstalled:
        def find_spec(name, path, target=None):
            if name.startswith("anydev") and name.endswith(
                ("._launcher", "._recycling", "._copier", "._native")
            ):
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, NotInstalled)
"""
STATES = """
    import json
    from anydev import speedups
    from anydev.plugin.extensions import states

    for name in speedups.NAMES:
        speedups.load(name)
    print(json.dumps(states))
"""
NO_HEADERS = """
    import sysconfig
    paths = sysconfig.get_paths()
    sysconfig.get_paths = lambda *args, **keywords: paths | {"include": "nowhere"}
"""
NO_ZIG = "sys.modules['ziglang'] = None"
# The flags of a folder do not stop root, nor anyone on Windows.
READ_ONLY = "import os; os.access = lambda path, mode: mode != os.W_OK"
NO_MEMORY_FILES = "import os; vars(os).pop('memfd_create', None)"

TINY = """
#include <Python.h>
#include "answer.h"
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny._answer", NULL, -1};
PyMODINIT_FUNC PyInit__answer(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module) PyModule_AddIntConstant(module, "value", ANSWER);
    return module;
}
"""
ASK = """
    import sys
    from anydev.plugin.extensions import import_extension, states

    extension = import_extension("tiny._answer")
    built = "anydev.plugin.extensions.building" in sys.modules
    print(extension.value if extension else states["tiny._answer"][1], built)
"""


def run(cache, *parts, **settings):
    usual = {"ANYDEV_LAUNCHER": None, "ANYDEV_CACHE_SIZE": None, "ANYDEV_CACHE_READONLY": None}
    return run_script(HIDE, *parts, seconds=280, ANYDEV_CACHE_DIR=cache, **usual | settings).strip()


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A cache that has the core's extensions."""
    cache = tmp_path_factory.mktemp("extensions") / "a cache für zig"
    assert json.loads(run(cache, STATES)) == {name: ["built", ""] for name in CORE}
    return cache


@pytest.fixture
def tiny(tmp_path):
    """Run a script beside a package with a small extension, and say what that gave."""
    package = tmp_path / "a földer" / "tiny"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "_answer.c").write_text(TINY)
    (package / "answer.h").write_text("#define ANSWER 42\n")

    def ask(*parts, cache=tmp_path / "cache", **settings):
        return run(cache, *parts, ASK, PYTHONPATH=package.parent, **settings)

    ask.package, ask.cache = package, tmp_path / "cache"
    return ask


def test_launches_and_allocation_run_in_c_with_no_compile_on_a_warm_start(warm):
    script = '''
        import numpy as np
        import anydev

        dev = anydev.device("host")
        kernel = dev.compile("""
            kernel void step(global long* y, global const float* x, long big, float a) {
                y[get_global_id(0)] += big + (long)(a * x[get_global_id(0)]);
            }""")["step"]
        x, y = dev.upload(np.arange(100, dtype="float32")), dev.zeros(100, "int64")
        for _ in range(3):
            kernel(y, x, 2**40, 2.0, size=100)
            dev.empty(100, "int64")
        dev.sync()

        called = []
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame))
        kernel(y, x, -(2**33), -1.0, size=100)
        spare = dev.empty(100, "int64")
        sys.setprofile(None)
        assert not called, called
        assert y.numpy().tolist() == [3 * 2**40 - 2**33 + 5 * i for i in range(100)]
        assert spare.shape == (100,)

        array = np.zeros(100, "int64")
        for _ in range(2):
            kernel(array, x, 2**35, 1.0, size=100)
        assert array.tolist() == [2**36 + 2 * i for i in range(100)]
        assert "anydev.plugin.extensions.building" not in sys.modules
        assert "/fd/" not in getattr(sys.modules["anydev.speedups._launcher"], "__file__", "")
    '''
    run(warm, script)


def test_the_copier_copies_on_several_threads(warm):
    script = """
        import random, time
        from concurrent.futures import ThreadPoolExecutor
        from anydev import speedups

        copier = speedups.load("_copier")
        assert "numpy" not in sys.modules  # which a compiler's worker does without
        data = memoryview(random.Random(0).randbytes(3 << 20))

        def copy(start):
            src = data[start : len(data) - 1001 * start]
            room = bytearray(len(src) + 9)
            copier.copy(memoryview(room)[5:-4], src, 4, start % 2)
            return room == bytes(5) + src + bytes(4)

        for _ in range(2):
            with ThreadPoolExecutor(2) as pool:
                assert all(pool.map(copy, range(20)))
            time.sleep(0.05)  # so that the helpers fall asleep
            deadline = time.monotonic() + 60
            while not copier.rouse(2):
                assert time.monotonic() < deadline, "no helper woke"
    """
    run(warm, script)


def test_the_plugins_extensions_are_built_too(warm):
    """Where a plugin is not installed, its source is built in a package that only holds that."""
    script = """
        import ctypes, struct, types
        from pathlib import Path
        import support.scripts
        from anydev.plugin import import_extension

        def load(plugin):
            name = f"anydev_{plugin}"
            sys.modules[name] = package = types.ModuleType(name)
            package.__path__ = [str(support.scripts.TESTS.parent / "plugins" / plugin / name)]
            return import_extension(f"{name}._native")

        kept = []

        def address(function, *parameters):
            kept.append(ctypes.CFUNCTYPE(ctypes.c_int, *parameters)(function))
            return ctypes.cast(kept[-1], ctypes.c_void_p).value

        calls, mode = [], [1]
        pointer, integers = ctypes.c_void_p, ctypes.POINTER(ctypes.c_int)

        def exchange(new):
            new[0], mode[0] = mode[0], new[0]
            return 0

        class Device(load("cuda").Scope):
            push = address(lambda context: calls.append(context) or 0, pointer)
            pop = address(lambda context: calls.append("pop") or 0, pointer)
            entry_points = struct.pack(
                "18P", *[0] * 5, push, pop, address(exchange, integers), *[0] * 8, 2**40, 0
            )

        with Device():
            with Device():
                assert mode == [2]
            assert mode == [2]
        assert mode == [1] and calls == [2**40, 2**40, "pop", "pop"]

        # Work that never ends is polled until the time is up.
        nothing = address(lambda first: 0, pointer)
        polled = load("opencl").poll_queue(struct.pack("4P", *[nothing] * 4), 0, 0.01)
        assert polled == (0, 3)
    """
    run(warm, script)


def test_of_processes_that_start_together_one_builds(tiny):
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: tiny(), range(3)))
    assert sorted(answers) == ["42 False", "42 False", "42 True"]


def test_the_key_covers_the_sources_and_the_python(tiny):
    assert tiny() == "42 True"
    assert tiny("sys.version += ' again'") == "42 True"
    abi = "import importlib.machinery as m; m.EXTENSION_SUFFIXES.insert(0, '.other-abi.so')"
    assert tiny(abi) == "42 True"
    (tiny.package / "answer.h").write_text("#define ANSWER 43\n")
    assert tiny() == "43 True"
    (tiny.package / "_answer.c").write_text(TINY.replace("ANSWER", "-ANSWER"))
    assert tiny() == "-43 True"


def test_a_file_in_the_cache_is_checked_shared_and_cleared(tiny, tmp_path):
    assert tiny(NO_MEMORY_FILES) == "42 True"
    (library,) = tiny.cache.glob("*/*.library")
    library.write_bytes(library.read_bytes()[:-1])
    assert tiny(NO_MEMORY_FILES) == "42 False"
    site = shutil.copytree(tiny.cache, tmp_path / "site")
    off = {"ANYDEV_CACHE_SIZE": "0", "ANYDEV_CACHE_READONLY": site}
    assert tiny(NO_MEMORY_FILES, NO_HEADERS, cache=tmp_path / "unused", **off) == "42 False"
    run(tiny.cache, "import anydev; anydev.cache.clear()")
    assert not list(tiny.cache.glob("*/*"))


def test_a_source_that_does_not_compile_or_load_is_explained(tiny):
    (tiny.package / "answer.h").write_text("#error no answer\n")
    assert "no answer" in tiny()
    (tiny.package / "answer.h").write_text("int lacking(void);\n#define ANSWER lacking()\n")
    assert "lacking" in tiny()


@pytest.mark.parametrize(
    ("trouble", "settings", "words"),
    [
        (NO_HEADERS, {}, "no Python.h in nowhere. Install Python's headers"),
        (NO_ZIG, {}, "pip install 'ziglang"),
        (READ_ONLY, {}, "Set ANYDEV_CACHE_DIR"),
        ("", {"ANYDEV_CACHE_SIZE": "0"}, "ANYDEV_CACHE_SIZE"),
        ("", {"ANYDEV_LAUNCHER": "python"}, "ANYDEV_LAUNCHER"),
    ],
    ids=["no headers", "no zig", "read-only cache", "no cache", "turned off"],
)
def test_without_them_a_program_works_and_devices_says_why(tmp_path, trouble, settings, words):
    script = """
        import contextlib, io, json
        import anydev
        from anydev.cli import main
        from anydev.registry import discovery

        assert anydev.device("host").name
        discovery.installed = lambda: {"host"}  # the other backends take long to start
        for arguments in (["devices"], ["devices", "--json"]):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                assert main(arguments) == 0
            print(json.dumps(printed.getvalue()))
    """
    table, listed = map(json.loads, run(tmp_path, trouble, script, **settings).splitlines())
    extensions = json.loads(listed)["extensions"]
    (line,) = (line for line in table.splitlines() if CORE[0] in line)
    assert "Missing C extensions" in table
    for name in CORE:
        assert extensions[name]["state"] == ("off" if "LAUNCHER" in words else "missing")
        assert words in extensions[name]["reason"]
        assert name in line and line.endswith(extensions[name]["reason"])


def test_an_installed_extension_is_taken_as_it_is(tiny):
    assert tiny(NO_MEMORY_FILES) == "42 True"
    (library,) = tiny.cache.glob("*/*.library")
    shutil.copy(library, tiny.package / f"_answer{EXTENSION_SUFFIXES[0]}")
    (tiny.package / "answer.h").write_text("#define ANSWER 43\n")
    assert tiny("sys.modules['anydev.plugin.extensions.loading'] = None") == "42 False"

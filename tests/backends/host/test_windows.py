"""What only Windows has. The Windows rig runs this."""

import os
import sys

import numpy as np
import pytest

from anydev.plugin import Zig

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows")


def test_an_object_with_microsoft_s_abi_runs_its_constructors_and_destructors(dev, tmp_path):
    (source := tmp_path / "a.cpp").write_text("""
        static volatile float one = 1;
        static int *log;
        static struct Global { float value = one + 4; ~Global() { *log += 1; } } global;
        __attribute__((destructor)) static void end() { *log += 10; }
        extern "C" float f(int *given) { return log = given, global.value; }""")
    built = tmp_path / "a.obj"
    Zig().run("clang", ["-target", "x86_64-pc-windows-msvc", "-O2", "-c", source], built)
    module, log = dev.load(built, signatures={"f": "float (int* log)"}), np.zeros(1, "int32")
    assert module["f"](log) == 5
    module.unload()
    dev.sync()
    assert log[0] == 11


def test_functions_that_kernel32_forwards(dev):
    source = """
        void AcquireSRWLockExclusive(void **), *GetProcessHeap(void);
        void *HeapAlloc(void *, unsigned, unsigned long long);
        unsigned long long HeapSize(void *, unsigned, void *);
        int f(void) {
            void *lock = 0, *heap = GetProcessHeap();
            AcquireSRWLockExclusive(&lock);
            return lock ? HeapSize(heap, 0, HeapAlloc(heap, 0, 23)) : 0;
        }"""
    assert dev.compile(source, "c")["f"]() == 23


def test_a_mingw_library_in_an_added_folder(dev, tmp_path):
    (code := tmp_path / "a.obj").write_bytes(dev.compile("int added() { return 9; }", "c").binary)
    Zig().run("lld-link", ["-dll", "-noentry", "-export:added", code], tmp_path / "libadded.dll")
    source = "int added(void); int f(void) { return added(); }"
    with os.add_dll_directory(tmp_path):
        assert dev.compile(source, "c", options=["-ladded"])["f"]() == 9

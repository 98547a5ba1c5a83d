"""A declared type means what it means to the C compiler."""

import ctypes

import numpy as np
import pytest

import anydev
from anydev.modules import signatures

SOURCE = """
char high(void) { return (char)200; }
unsigned long all_ones(void) { return ~0ul; }
long second(const long* x, long less) { return x[1] - less; }
long long wide(long long x) { return x + 1; }
"""
DECLARED = {
    "high": "char (void)",
    "all_ones": "unsigned long (void)",
    "second": "long (const long* x, long less)",
    "wide": "long long (long long x)",
}


@pytest.mark.parametrize("form", ["source", "declared source", "object"])
def test_long_and_char(form):
    dev = anydev.device("host")
    module = dev.compile(SOURCE, "c", signatures=DECLARED if form == "declared source" else None)
    if form == "object":
        module = dev.load(module.binary, signatures=DECLARED)
    assert module["high"]() == -56
    assert module["all_ones"]() == ctypes.c_ulong(-1).value
    assert module["second"](np.array([1, 2, 3], ctypes.c_long), 5) == -3
    assert module["wide"](2**40) == 2**40 + 1


def test_where_long_has_32_bits(monkeypatch):
    monkeypatch.setattr(signatures, "_C_LONG_BYTES", 4)

    def sizes(format, text="long, unsigned long, ulong2, cl_long, long long", **keywords):
        parameters = signatures.parse({"k": text}, format, **keywords)["k"].parameters
        return [parameter.dtype.itemsize for parameter in parameters]

    assert sizes("c") == sizes("cuda") == sizes("shared-library") == [4, 4, 8, 8, 8]
    assert sizes("opencl-c") == sizes("spirv") == [8, 8, 16, 8, 8]
    # Such code may have been made on any system.
    assert sizes("ptx", "int64_t, long long") == [8, 8]
    for format, bundled in (("ptx", False), ("cuda", True)):
        with pytest.raises(anydev.ArgumentError, match="write int32_t or int64_t"):
            sizes(format, bundled=bundled)

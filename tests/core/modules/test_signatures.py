import numpy as np
import pytest
from support import toy

import anydev
from anydev.modules.declarations import parse


def one(text, **keywords):
    (parameter,) = parse(text, **keywords).parameters
    return parameter


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("i1", "char, signed char, int8_t, cl_char"),
        ("u1", "uchar, unsigned char, std::uint8_t"),
        ("i2", "short, short int, signed short"),
        ("i4", "int, signed, const int, int const, i32"),
        ("u4", "uint, unsigned, unsigned int, int unsigned"),
        ("i8", "long, long long, long long int, ptrdiff_t"),
        ("u8", "ulong, unsigned long long, long unsigned int, size_t"),
        ("f2", "half, __half, _Float16"),
        ("?", "bool, _Bool"),
        ("c8", "complex<float>, float _Complex, cuFloatComplex, cuda::std::complex< float >"),
        ("c16", "double complex, thrust::complex<double>"),
        ("(4,)f4", "float4, float3"),
        ("(16,)u1", "uchar16"),
        ("(2,)f2", "half2, __half2"),
    ],
)
def test_types(code, spellings):
    parameters = parse(spellings).parameters
    assert [p.dtype for p in parameters] == [np.dtype(code)] * len(spellings.split(","))
    assert parameters[0].name == "arg0"


def test_bfloat16():
    assert one("__nv_bfloat16* x").dtype.name == "bfloat16"


@pytest.mark.parametrize(
    ("text", "dtype", "const", "space"),
    [
        ("__global float* restrict x", "f4", False, "global"),
        ("float const * __restrict__ x", "f4", True, "unknown"),
        ("float * const x", "f4", False, "unknown"),
        ("constant int x[16]", "i4", True, "constant"),
        ("local uint x[]", "u4", False, "local"),
        ("const void* x", None, True, "unknown"),
        ("struct Particle* x", None, False, "unknown"),
        ("const char** x", None, False, "unknown"),
    ],
)
def test_pointers(text, dtype, const, space):
    p = one(text)
    assert (p.name, p.pointer, p.dtype, p.const, p.space) == ("x", True, dtype, const, space)


def test_images():
    parameters = parse("image2d_t a, __write_only image2d_t b, sampler_t s").parameters
    expected = [("image", True), ("image", False), ("sampler", False)]
    assert [(p.space, p.const) for p in parameters] == expected


@pytest.mark.parametrize(
    ("packed", "offsets", "size"), [(False, [0, 8, 16, 32, 44], 48), (True, [0, 8, 16, 28, 40], 48)]
)
def test_struct_layout(packed, offsets, size):
    text = "struct { char c; double d; float3 v; short a[2][3]; struct { int i; } s; } x"
    dtype = one(text, packed_vectors=packed).dtype
    assert [offset for _, offset in dtype.fields.values()] == offsets
    assert dtype.itemsize == size


def test_results_and_pasted_prototypes():
    assert parse("") == parse("void")
    assert not parse("(int n)").result_given
    assert parse("void ()").result_given
    assert parse("double (const double* x, int n)").returns.dtype == np.float64
    pasted = parse('extern "C" __global__ void f(float* y, // out\n int n /* count */);')
    assert (pasted.returns, [p.name for p in pasted.parameters]) == (None, ["y", "n"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("flaot* x", "found `flaot`"),
        ("int a int b", "expected `,`"),
        ("int a,, int b", "expected a type"),
        ("int a, int a", "two parameters"),
        ("void x", "size of `void` is unknown"),
        ("struct S s", "size of `struct S` is unknown"),
        ("long double x", "not a type"),
        ("unsigned float x", "not a type"),
        ("global int n", "only a pointer"),
        ("float (int", "expected `,`, found the end"),
        ("struct { int a[0]; } s", "length"),
        ("struct { int a[999999999]; } s", "too large"),
        ("struct {" * 1000, "nest"),
        ("int," * 20000, "65536 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(text, message):
    with pytest.raises(anydev.ArgumentError, match=message):
        parse(text)


def test_checked_against_what_the_binary_knows(dev):
    def declare(text, name="k"):
        return dev.compile("k 8 4", "toy", signatures={name: text})["k"]

    kernel = declare("float* y, int n")
    assert [(p.name, p.space) for p in kernel.signature] == [("y", "global"), ("n", "private")]
    with pytest.raises(anydev.ArgumentError):
        kernel(None, 1.5, size=1)
    with pytest.raises(anydev.ArgumentError, match=r"takes 2 parameters, but its signature .* 1"):
        declare("float* y")
    with pytest.raises(anydev.ArgumentError, match=r"n as long \(8 bytes\), .* it is 4 bytes"):
        declare("float* y, long n")
    with pytest.raises(anydev.ArgumentError, match="cannot return int"):
        declare("int (float* y, int n)")
    with pytest.raises(anydev.ModuleError, match="no kernel 'other'; it has k"):
        declare("", "other")
    assert anydev.cache.stats().compiles == 1


def test_checked_against_what_the_compiler_knows(host):
    source = "kernel void k(global void* y, local int* t, constant int* c) {}"
    kernel = host.compile(source, signatures={"k": "float* y, int* t, int* c"})["k"]
    seen = [(p.dtype, p.space, p.const) for p in kernel.signature]
    assert seen == [("f4", "global", False), ("i4", "local", False), ("i4", "constant", True)]
    for wrong in ("long y, int* t, int* c", "float* y, global int* t, int* c"):
        with pytest.raises(anydev.ArgumentError, match="but in the module it is"):
            host.compile(source, signatures={"k": wrong})


def test_signatures_name_what_a_loader_cannot_list(dev):
    module = dev.load(toy.MAGIC, signatures={"f": "int n"})
    assert module.kernels == ("f",)
    assert module["f"].signature[0].name == "n"
    assert module["undeclared"].signature is None


def test_a_host_function_from_an_object_file(host):
    source = "double total(const double* x, int n) { return n ? *x + total(x + 1, n - 1) : 0; }"
    binary = host.compile(source, "c").binary
    total = host.load(binary, signatures={"total": "double (const double* x, int n)"})["total"]
    assert total(np.arange(5.0), 5) == 10.0

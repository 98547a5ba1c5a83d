"""No shader hangs or ends Python, nothing asked for is silently lost, and bundles fail early."""

import signal
import struct
import sys

import numpy as np
import pytest

import anydev
from anydev.cli import main
from anydev_wgpu import trial

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
MAIN = "@compute @workgroup_size(1) fn main() { %s }\n"
HEAD = "#version 450\nlayout(local_size_x = 1) in; layout(binding = 0) buffer B { uint o[]; };\n"


def chain(link, count=60):
    """Repeat a declaration in which `{a}` is the one before `{b}`."""
    return "\n".join(link.format(a=i, b=i + 1) for i in range(count)) + "\n"


def stored(kind):
    return f"@group(0) @binding(0) var<storage, read_write> s: {kind};" + MAIN % "_ = &s;"


def spirv(types, code=()):
    """Assemble a shader whose type 10 is a float, and whose buffer has the type 99."""
    words = [0x07230203, 0x10000, 0, 5000, 0]
    for opcode, *operands in [
        (17, 1), (14, 0, 1), (15, 5, 1, *struct.unpack("<2I", b"main\0\0\0\0")),
        (16, 1, 17, 1, 1, 1), (19, 2), (33, 3, 2), (22, 10, 32), (21, 7, 32, 0),
        (43, 7, 8, 2**30), *types, (32, 4, 12, 99), (59, 4, 5, 12),
        (54, 2, 1, 0, 3), (248, 6), *code, (253,), (56,),
    ]:  # fmt: skip
        words += [len(operands) + 1 << 16 | opcode, *operands]
    return struct.pack(f"<{len(words)}I", *words)


WGSL = {
    "brackets": (lambda: OUT + MAIN % f"out[0] = {'(' * 10**4}1{')' * 10**4};", "nested brackets"),
    "scopes": (lambda: MAIN % ("for " * 1000), "nested scopes"),
    "huge array": (lambda: stored("array<f32, 4000000000000>"), "bytes in a type"),
    "exponential type": (
        lambda: "alias S0 = f32;" + chain("struct S{b} {{ a: S{a}, b: S{a} }}", 25) + stored("S25"),
        "fields in a type",
    ),
    "long size": (lambda: stored(f"array<f32, {'-' * 10**4}1>"), "tokens in a size"),
    "long word": (lambda: MAIN % ("9" * 10**4), "characters in a word"),
    "private array": (lambda: MAIN % "var a: array<u32, 100000000>;", "private and local"),
    "private global": (
        lambda: "var<private> a = array<u32, 1000000>();" + MAIN % "a[0] = 1;",
        "private and local",
    ),
    "exponential calls": (
        lambda: "fn f0() {}" + chain("fn f{b}() {{ f{a}(); f{a}(); }}") + MAIN % "f60();",
        "calls inlined",
    ),
    "size": (lambda: ";" * 2**25, "bytes"),
}  # fmt: skip
GLSL = {
    "exponential macro": (chain("#define M{b} M{a} M{a}") + "void main() { M60 }", "steps|tokens"),
    "exponential arguments": (
        f"#define D(x) x x\nvoid main() {{ {'D(' * 40} o[0]++; {')' * 40} }}",
        "macros expanded",
    ),
    "exponential type": (
        "struct S0 { float a; };"
        + chain("struct S{b} {{ S{a} a, b; }};", 25)
        + "shared S25 s; void main() {}",
        "fields in a type",
    ),
    "private array": ("void main() { uint a[100000000]; }", "private and local"),
    "exponential calls": (
        "void f0() {}" + chain("void f{b}() {{ f{a}(); f{a}(); }}") + "void main() { f60(); }",
        "calls inlined",
    ),
}  # fmt: skip


@pytest.fixture
def untried(monkeypatch):
    """A refusal that is foreseen never reaches wgpu's compiler."""
    monkeypatch.setattr(trial, "check", lambda *args: pytest.fail("it was tried"))


@pytest.mark.parametrize("case", WGSL)
def test_wgsl_past_a_limit(vulkan, untried, case):
    make, limit = WGSL[case]
    with pytest.raises(anydev.CompileError, match=f"passes the limit of [\\d,]+ .*{limit}"):
        vulkan.compile(make(), "wgsl")


@pytest.mark.parametrize("case", GLSL)
def test_glsl_past_a_limit(vulkan, untried, case):
    text, limit = GLSL[case]
    with pytest.raises(anydev.CompileError, match=f"passes the limit of [\\d,]+ .*({limit})"):
        vulkan.compile(HEAD + text, "glsl")


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (spirv([(30, 99, 99)]), "nested types"),
        (spirv([(30, i + 1, i, i) for i in range(10, 60)] + [(30, 99, 60)]), "fields in a type"),
        (spirv([(28, 11, 10, 8), (30, 99, 11)]), "bytes in a type"),
        (
            spirv(
                [(43, 7, 9, 2**20), (28, 11, 10, 9), (32, 12, 7, 11), (30, 99, 10)],
                [(59, 12, 13, 7)],
            ),
            "private and local",
        ),
    ],
    ids=["cycle", "exponential type", "huge array", "private array"],
)  # fmt: skip
def test_spirv_past_a_limit(vulkan, untried, data, limit):
    with pytest.raises(anydev.ModuleError, match=f"passes the limit of [\\d,]+ .*{limit}"):
        vulkan.load(data, "spirv")


@pytest.mark.parametrize("recursion_limit", [1000, 10**7])
@pytest.mark.parametrize(
    "text",
    [
        "const C0 = 1;" + chain("const C{b} = C{a} + 1;", 300) + stored("array<f32, C300>"),
        "const C0 = 3;" + chain("const C{b} = C{a} * C{a};") + stored("array<f32, C60>"),
        "const A = B; const B = A;" + stored("array<f32, A>"),
        "alias T0 = f32;" + chain("alias T{b} = array<T{a}, 1>;", 100) + stored("T100"),
    ],
    ids=["constants", "squares", "cycle", "aliases"],
)
def test_deep_chains_are_compile_errors(vulkan, text, recursion_limit):
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(recursion_limit)
    try:
        with pytest.raises(anydev.CompileError):
            vulkan.compile(text, "wgsl")
    finally:
        sys.setrecursionlimit(usual)


def test_shared_constants_and_macros_with_arguments_are_read(vulkan):
    text = (
        "#version 450\n#define BUFFER(n, T, name) layout(binding = n) buffer B { T name[]; }\n"
        + "const int C0 = 1;"
        + chain("const int C{b} = C{a} * C{a};", 30)
        + "layout(local_size_x = C30 + 1) in; BUFFER(0,\n int, o);"
        + "void main() { o[gl_LocalInvocationID.x] = 3; }"
    )
    out = np.zeros(3, "int32")
    vulkan.compile(text, "glsl")["main"](out, grid=1)
    assert out.tolist() == [3, 3, 0]


def test_the_compilers_own_limit_ends_it(vulkan, monkeypatch):
    monkeypatch.setattr(trial, "MEMORY", 1 << 20)
    slow = MAIN % "".join(f"out[out[{i}]] = out[{i + 1}];" for i in range(2000))
    with pytest.raises(anydev.CompileError, match="passed its limit of 1 MiB"):
        vulkan.compile(OUT + slow, "wgsl")


def test_verdicts_are_right_with_sigchld_ignored(vulkan):
    crashing = f"fn f(a: f32) -> f32 {{ return {'a + ' * 50_000} a; }}"
    usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with pytest.raises(anydev.CompileError, match="compiler crashed"):
            vulkan.compile(crashing, "wgsl")
        with pytest.raises(anydev.CompileError, match="unknown"):
            vulkan.compile(MAIN % "unknown = 1;", "wgsl")
        assert vulkan.compile(OUT + MAIN % "out[0] = 17;", "wgsl").kernels == ("main",)
    finally:
        signal.signal(signal.SIGCHLD, usual)


def test_what_is_ignored_is_in_the_log_also_from_the_cache(vulkan):
    text, asked = OUT + MAIN % "out[0] = A;", {"A": "B + 1", "B": 2, "SPARE": 1}
    for _ in range(2):
        module = vulkan.compile(text, "wgsl", defines=asked, names=["main"], optimize=False)
        assert len(module.log.splitlines()) == 3
        assert all(word in module.log for word in ("SPARE", "names=", "optimize=False"))
        module["main"](out := np.zeros(1, "uint32"), size=1)
        assert out == [3]
    assert not vulkan.compile(text, "wgsl", defines={"A": 1}).log
    glsl = vulkan.compile(HEAD + "#pragma unroll\nvoid main() { o[0] = 1; }", "glsl")
    assert "#pragma unroll is ignored" in glsl.log


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("k.wgsl", "var<workgroup> w: array<f32, 99999>;" + MAIN % "w[0] = 1;", "workgroup memory"),
        ("k.wgsl", "@compute @workgroup_size(64, 64) fn main() {}", "work-items in a block"),
        ("k.wgsl", "@group(0) @binding(0) var t: sampler;" + MAIN % "_ = t;", "is a sampler"),
        ("k.comp", "void main() {}", "#version"),
        ("k.spv", spirv([(30, 99, 10)])[:-4], "truncated"),
        pytest.param(
            "k.wgsl", MAIN % "unknown = 1;", "k.wgsl:1:", marks=pytest.mark.needs("webgpu")
        ),
    ],
    ids=["workgroup memory", "block", "sampler", "version", "truncated", "mistake"],
)
def test_what_no_device_loads_is_not_bundled(tmp_path, capsys, name, content, cause):
    source, bundle = tmp_path / name, tmp_path / "k.anydev"
    source.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert main(["build", str(source), "--target", "webgpu", "-o", str(bundle)])
    assert cause in capsys.readouterr().err and not bundle.exists()


@pytest.mark.parametrize(
    "text",
    [
        "var<workgroup> w: array<f32, 16384>;" + MAIN % "w[0] = 1;",
        "enable f16;" + MAIN % "var a = 1h; var b: f64 = 2; var c: u64;",
        MAIN % "_ = subgroupAdd(1); subgroupBarrier();",
    ],
    ids=["workgroup memory", "types", "subgroups"],
)
def test_what_some_device_loads_is_bundled(tmp_path, text):
    (source := tmp_path / "k.wgsl").write_text(text)
    assert not main(["build", str(source), "--target", "webgpu", "-o", str(tmp_path / "k.anydev")])

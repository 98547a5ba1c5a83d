"""Whatever our parsers are fed, a result or an `anydev.Error` comes out."""

import contextlib
import copy
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import toy

import anydev
from anydev.cache import chain, disk
from anydev.modules import bundles, declarations, includes, inlining, records, text
from anydev.plugin import Code, KernelInfo, Parameter, Source, Variable

fuzz = settings(max_examples=int(os.environ.get("ANYDEV_FUZZ_EXAMPLES", "150")))

STRUCT = "struct { char c; float3 v[2]; struct { bfloat16 h; } inner; }"
SIGNATURE = f"double (local int* t, {STRUCT} s, const float3* p, image2d_t i, complex<float> z)"
DECLARED = declarations.parse(SIGNATURE)
CODE = Code(
    format="toy-binary",
    data=toy.MAGIC + b"k",
    arch="z80",
    kernels=(
        KernelInfo(name="k", parameters=DECLARED.parameters, block=(8, 1, 1), extra={"cost": 3}),
        KernelInfo(name="f", symbol="_Z1f", function=True, returns=DECLARED.returns),
        KernelInfo(name="b", parameters=(Parameter(name="arg0", space="unknown", size=4),)),
    ),
    variables=(Variable(name="v", dtype=np.dtype("i2,f8", align=True), shape=(2, 3)),),
    extra={"notes": [None]},
)

ODD = [
    None,
    True,
    -1,
    0,
    7,
    2**31,
    2**63,
    1e400,
    "",
    "\0",
    "\ud800",
    "O",
    "<f3",
    "|V0",
    "a,(",
    [],
    {},
]
values = st.sampled_from(ODD) | st.lists(st.sampled_from(ODD), max_size=3)


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


@st.composite
def mutated(draw, body):
    """A well-framed body in which parts of the manifest are missing or wrong."""
    manifest, blobs = records.unpack(body)
    for _ in range(draw(st.integers(1, 2))):
        *path, last = draw(st.sampled_from(list(places(manifest))[1:]))
        node = manifest
        for key in path:
            node = node[key]
        if draw(st.integers(0, 9)):
            node[last] = copy.deepcopy(draw(values))
        else:
            del node[last]
    head = json.dumps(manifest).encode()
    return len(head).to_bytes(4, "little") + head + b"".join(blobs)


def exercise(module):
    repr(module)
    for name in module.kernels:
        module[name].signature  # noqa: B018


def test_a_description_survives_whole():
    manifest, (data,) = records.unpack(records.pack(records.write_code(CODE), [CODE.data]))
    assert records.read_code(manifest, data) == CODE


WORDS = [*SIGNATURE.replace("(", " ( ").split(), *"()[]{}<>*&,;", "void", "unsigned", "/*", "9" * 9]


@fuzz
@given(st.data())
def test_signatures(data):
    words = declarations._Parser(SIGNATURE, False).tokens
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(words)))
        new = data.draw(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=2))
        words[at : at + data.draw(st.integers(0, 2))] = new
    with contextlib.suppress(anydev.ArgumentError):
        parsed = declarations.parse(" ".join(words))
        assert all(
            p.pointer or p.dtype is not None or p.space != "private" for p in parsed.parameters
        )


def bundle_body():
    source = Source(language="toy", data=b"t 4\n", defines=(("N", "1"),), options=("-w",))
    as_text = Code(format="toy", data=source.data, source=source)
    variants = [
        bundles.Variant("toy", "toy", frozenset(), "toy", {}, (bundles.Build(code, frozenset()),))
        for code in (as_text, CODE)
    ]
    return [bundles._unseal(bundles.write([variant]), "") for variant in variants]


@fuzz
@given(body=st.one_of(*map(mutated, bundle_body()), st.binary()))
def test_bundles(dev, body):
    with contextlib.suppress(anydev.Error):
        exercise(dev.load(bundles.seal(body)))


@pytest.mark.parametrize("head", [b"[" * 100_000, b"9" * 100_000, b"\xff", b'{"blobs":[-1]}'])
def test_manifests_that_trouble_json(dev, head):
    with pytest.raises(anydev.ModuleError, match="malformed"):
        dev.load(bundles.seal(len(head).to_bytes(4, "little") + head))


ENTRY = records.pack(
    {"code": records.write_code(CODE), "reloaded": True, "files": {"/absent": ""}}, [CODE.data]
)


@fuzz
@given(payload=mutated(ENTRY) | st.binary())
def test_cache_entries_with_a_good_checksum(dev, forget, payload):
    anydev.cache.clear()
    dev.compile("fresh", "toy")
    (key,) = chain._memory
    forget()
    disk.write(key, payload)
    module = dev.compile("fresh", "toy")
    assert module.kernels == ("fresh",) or anydev.cache.stats().disk_hits == 1
    with contextlib.suppress(anydev.Error):
        exercise(module)


PIECES = [
    b"#include",
    b'"',
    b"<",
    b">",
    b"/*",
    b"*/",
    b"\\",
    b"\r",
    b"\n",
    b" ",
    b"\xff\xfe",
    b"\0",
]


@fuzz
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)).map(b"".join))
def test_source_text(data):
    if (decoded := text.decode(data)) is not None:
        assert decoded.endswith("\n")
        assert "\r" not in decoded
        source = Source(language="c", data=decoded.encode())
        includes.scan(source)
        with contextlib.suppress(anydev.ModuleError):
            inlining.inline(source)

"""Whatever our parsers are fed, a result or an `anydev.Error` comes out."""

import contextlib

from core.modules.fuzzing import CODE, SIGNATURE, exercise, fuzz, mutated
from hypothesis import given
from hypothesis import strategies as st

import anydev
from anydev.bundles import inlining
from anydev.cache import chain, disk
from anydev.modules import declarations, includes, serialization, text
from anydev.plugin import Source


def test_a_description_survives_whole():
    manifest, (data,) = serialization.unpack(
        serialization.pack(serialization.write_code(CODE), [CODE.data])
    )
    assert serialization.read_code(manifest, data) == CODE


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


ENTRY = serialization.pack(
    {"code": serialization.write_code(CODE), "reloaded": True, "files": {"/absent": ""}},
    [CODE.data],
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

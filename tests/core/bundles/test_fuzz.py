"""Whatever bytes a bundle holds, a module or an `anydev.Error` comes out."""

import contextlib

import pytest
from core.modules.fuzzing import CODE, exercise, fuzz, mutated
from hypothesis import given
from hypothesis import strategies as st

import anydev
from anydev.bundles import file as bundles
from anydev.plugin import Code, Source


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

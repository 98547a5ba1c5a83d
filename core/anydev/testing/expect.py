"""The assertions and assumptions that the checks use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import anydev


class Unsupported(Exception):
    """The test needs something that the device does not claim.

    A test that lets `anydev.UnsupportedError` escape fails instead, since the backend then claims a
    feature that it does not provide.
    """


def assume(condition: object, otherwise: str) -> None:
    """End the test as unsupported, with the reason `otherwise`, unless the condition holds."""
    if not condition:
        raise Unsupported(otherwise)


def _prefix(case: object) -> str:
    return f"{case}: " if str(case) else ""


@contextmanager
def raises(
    kind: type[Exception] | tuple[type[Exception], ...], *words: object, case: object = ""
) -> Iterator[None]:
    """Expect an error of this kind whose message has each of the words."""
    try:
        yield
    except kind as error:
        for word in words:
            found = re.search(rf"(?<!\w){re.escape(str(word))}(?!\w)", str(error))
            assert found, f"the message should mention {word!r}: {error}"
    else:
        kinds = kind if isinstance(kind, tuple) else (kind,)
        expected = " or ".join(k.__name__ for k in kinds)
        raise AssertionError(f"{_prefix(case)}expected {expected}, got no error")


def same(actual: Any, expected: Any, what: object = "") -> None:
    """Expect a buffer or array to hold exactly these values. A scalar is broadcast."""
    got = actual.numpy() if isinstance(actual, anydev.Buffer) else np.asarray(actual)
    want = np.asarray(expected)
    case = _prefix(what)
    assert want.ndim == 0 or got.shape == want.shape, f"{case}shape {got.shape}, not {want.shape}"
    wrong = np.asarray(got != want)
    if wrong.any():
        first = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
        raise AssertionError(
            f"{case}{wrong.sum()} of {wrong.size} elements differ; at {list(first)} is "
            f"{got[first]}, not {np.broadcast_to(want, got.shape)[first]}"
        )


def close(actual: anydev.Buffer, expected: Any, tolerance: float, what: object = "") -> None:
    """Expect a buffer to hold these values, within a relative and absolute tolerance."""
    np.testing.assert_allclose(actual.numpy(), expected, tolerance, tolerance, err_msg=str(what))

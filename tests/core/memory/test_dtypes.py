"""The element types that a buffer may have."""

import pytest

import anydev


@pytest.mark.parametrize("dtype", [">u4", [("a", ">u4")]])
def test_bytes_are_never_read_in_the_wrong_order(host, dtype):
    buffer = host.upload(b"\0\0\0\1")
    with pytest.raises(anydev.ArgumentError, match="this machine's order"):
        buffer.view(dtype=dtype)
    with pytest.raises(anydev.ArgumentError, match="this machine's order"):
        host.wrap(buffer.native, 1, dtype, buffer)

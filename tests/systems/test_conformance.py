"""The conformance suite on this system's CPU. What a system may lack is fork, and a locale."""

from anydev.testing import conformance_test

REQUIRED = (
    *("language", "modules", "types", "copies", "textures", "texture_pool", "image_kernels"),
    *("exchange.peer*", "exchange.byte_offset_and_deleter", "process.exit*", "process.ctrl_c"),
)

test_host = conformance_test("host", *(f"--require={tests}" for tests in REQUIRED))

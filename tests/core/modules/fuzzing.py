"""A described module, and ways to damage its record, for the fuzzers of modules and bundles."""

import copy
import json
import os

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from support import toy

from anydev.modules import declarations, serialization
from anydev.plugin import Code, KernelInfo, Parameter, Variable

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
    manifest, blobs = serialization.unpack(body)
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

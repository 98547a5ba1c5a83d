"""Most of the other projects' kernels compile to WGSL for a device with no optional feature."""

import re

import pytest

import anydev
from outside import intel
from outside.cuda import programs as cuda
from outside.programs import programs

_LEFT_OUT = re.compile(r"image|texture|double|fp64")


def opencl_c():
    found = intel.answers().items()
    return [(programs()[name], kernels) for name, kernels in found if isinstance(kernels, list)]


def cuda_cpp():
    found = ((program, cuda.nvrtc_answer(name)) for name, program in cuda.programs().items())
    return [(program, list(kernels)) for program, kernels in found if isinstance(kernels, dict)]


def needs_more(program, refusal):
    """The kernels that take an image or use double. Where that is not plain, there is none."""
    if not _LEFT_OUT.search(" ".join(re.findall(r"(?m)(?:error|:\d+): .*", refusal))):
        return set()
    try:
        module = program.compile(anydev.device("host"))
    except anydev.CompileError:
        return set()
    signatures = {name: module[name].signature for name in module}
    named = {name for name in module if f" {name} computes with double" in refusal}
    return named | {
        name
        for name, parameters in signatures.items()
        if any(p.space == "image" or _LEFT_OUT.search(p.type_name.lower()) for p in parameters)
    }


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("listing", [opencl_c, cuda_cpp])
def test_four_kernels_in_five_compile(listing, capsys):
    """A file is refused whole, so a kernel counts as refused if it shares a file with one."""
    dev, compiled, left_out, refused = anydev.device("opengl"), 0, 0, {}
    for program, kernels in listing():
        try:
            assert sorted(program.compile(dev)) == sorted(kernels)
            compiled += len(kernels)
        except anydev.CompileError as error:
            more = needs_more(program, str(error))
            left_out += len(more)
            if rest := len(set(kernels) - more):
                refused[program.name] = rest, str(error).splitlines()[0][:120]
    total = compiled + sum(count for count, _ in refused.values())
    with capsys.disabled():
        print(f"\n{compiled} of {total} kernels compile. {left_out} more need images or double.")
        for name, (count, reason) in refused.items():
            print(f"  {name}, {count}: {reason}")
    assert compiled >= 0.8 * total

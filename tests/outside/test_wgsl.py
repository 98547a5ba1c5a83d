"""Most of the other projects' kernels compile to WGSL for a device with no optional feature."""

import re

import pytest

import anydev
from anydev_wgpu.compiled import prologue
from anydev_wgpu.compiled.binding import Slot
from outside import intel
from outside.cuda import programs as cuda
from outside.programs import programs


def opencl_c():
    found = intel.answers().items()
    return [(programs()[name], kernels) for name, kernels in found if isinstance(kernels, list)]


def cuda_cpp():
    found = ((program, cuda.nvrtc_answer(name)) for name, program in cuda.programs().items())
    return [(program, list(kernels)) for program, kernels in found if isinstance(kernels, dict)]


def validate(dev, kernel):
    """Have wgpu check the text, as it would at a launch with a buffer for each pointer."""
    text = kernel._loaded.handle._text
    slots = [Slot(k + 1, b.written, b.atomic, b.width or 1) for k, b in enumerate(text.buffers)]
    variant = prologue.Variant((1, 1, 1), 16, tuple(slot.tag for slot in slots), tuple(slots))
    dev.native.create_shader_module(code=prologue.shader(text, variant, immediate=False).code)


def refusals(program, kernels, dev):
    """The reason for each kernel that does not compile. An error in a file counts for them all."""
    try:
        module = program.compile(dev)
    except anydev.CompileError as error:
        return dict.fromkeys(kernels, f"{error.args[0]}\n{error.log}")
    assert sorted(module) == sorted(kernels)
    found = {}
    for name in kernels:
        try:
            validate(dev, module[name])
        except anydev.CompileError as error:
            found[name] = str(error)
    return found


def needs_more(name, reason, program):
    """Tell whether a kernel takes an image or uses double itself."""
    if re.search(rf"{re.escape(name)} (computes with double|takes the|uses a texture)", reason):
        return True
    parameters = program.compile(anydev.device("host"))[name].signature
    return any(p.space == "image" or "double" in p.type_name for p in parameters)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("listing", [opencl_c, cuda_cpp])
def test_four_kernels_in_five_compile(listing, capsys):
    dev, compiled, left_out, refused = anydev.device("opengl"), 0, 0, []
    for program, kernels in listing():
        reasons = refusals(program, kernels, dev)
        compiled += len(kernels) - len(reasons)
        for name, reason in reasons.items():
            if needs_more(name, reason, program):
                left_out += 1
            else:
                refused.append(f"  {program.name}, {name}: {reason.splitlines()[0][:120]}")
    total = compiled + len(refused)
    with capsys.disabled():
        print(f"\n{compiled} of {total} kernels compile. {left_out} more need images or double.")
        print("\n".join(refused))
    assert compiled >= 0.8 * total

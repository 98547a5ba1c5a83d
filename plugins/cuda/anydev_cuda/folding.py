"""Specialising a kernel of CUDA C++ without parsing its source.

`folding.h` turns every kernel into a device function. One real kernel is appended, which sets the
fixed parameters and calls the wanted one. The optimiser inlines that, and drops all the others.
The new PTX is then compared with the original's traits, and whatever differs is a refusal.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from anydev.plugin import (
    Code,
    CompileError,
    Format,
    KernelInfo,
    Source,
    Specialization,
    UnsupportedError,
    argument_bytes,
    demangle,
)
from anydev_cuda import headers, nvrtc
from anydev_cuda.formats import operands, ptx, symbols, traits
from anydev_cuda.formats.traits import Traits
from anydev_cuda.restricts import restricted_parameters
from anydev_cuda.wrapping import PREFIX, Wrapper, with_references

_HEADER = f"{PREFIX}.h"
_MOST_IDLE_BYTES = 16 << 20
"""Each specialised kernel's module has a copy of its source's variables, which it never uses."""


def fold(source: Source, wanted: Specialization, format: Format, more: Mapping[str, str]) -> Code:
    """Compile one kernel with its values folded in, or raise `UnsupportedError`.

    `more` has the texts of further stand-ins for headers.
    """
    source, kernel = replace(source, specialization=None), wanted.kernel
    original = Traits.of(kernel)
    if not source.optimize or {"-G", "--device-debug"} & {*source.options}:
        raise _refusal(kernel, "it is compiled without optimisation")
    if original.variables:
        name = demangle(original.variables[0]).name
        raise _refusal(kernel, f"it shares the variable {name} with its module")
    unsafe = operands.undefined(original.limited, dict(wanted.values))
    wanted = replace(wanted, values=tuple(each for each in wanted.values if each[0] not in unsafe))
    texts = (source.data, *headers.user_files(source).values())
    restricted = restricted_parameters(source, kernel, format, more, texts)

    def attempt(wanted: Specialization) -> tuple[Code, Traits]:
        wrapper = Wrapper(wanted, source.options, texts, restricted)
        built = _build(source, wrapper, _spellings(source, kernel, texts), format, more)
        return _checked(wrapper, *built)

    code, found = attempt(wanted)
    # A struct that is indexed at run time, or whose address is kept, must lie in memory. As a
    # parameter it does already, and as a constant each thread would build a copy.
    structs = {at for at, _ in original.alignments}
    numbers = tuple(each for each in wanted.values if each[0] not in structs)
    room = 0 if original.addressed else original.local_bytes
    if found.local_bytes > room and numbers != wanted.values:
        code, found = attempt(replace(wanted, values=numbers))
    if original.addressed and found.local_bytes and not found.addressed:
        raise _refusal(kernel, "it needs the address of a __grid_constant__ parameter")
    if (structs or original.addressed) and found.local_bytes > original.local_bytes:
        raise _refusal(kernel, "each thread would make a copy of a parameter")
    return code


def _checked(wrapper: Wrapper, code: Code, text: str) -> tuple[Code, Traits]:
    """Compare the appended kernel's PTX with the original's traits, and describe its code."""
    kernel = wrapper.kernel
    functions, outside = ptx.split(text)
    module = traits.Module(functions, outside)
    found = module.traits(wrapper.symbol)
    (made,) = (it for it in ptx.contents(functions, outside)[0] if it.symbol == wrapper.symbol)
    if _layout(made, found) != _layout(kernel, Traits.of(kernel)):
        raise _refusal(kernel, "its parameters would be laid out in another way")
    if found.directives != wrapper.directives:
        raise _refusal(kernel, f"its attributes cannot be kept ({', '.join(wrapper.directives)})")
    if module.has_function_pointers(wrapper.symbol):
        raise _refusal(kernel, "it uses function pointers, which belong to its module")
    reached = module.reached(wrapper.symbol)
    if any(symbols.are_alike(kernel.symbol, name) for name in reached):
        raise _refusal(kernel, "NVRTC did not inline it")
    idle = sum(size for name, size in module.sizes.items() if name not in reached)
    if idle > _MOST_IDLE_BYTES:
        raise _refusal(kernel, f"it would need a second copy of {idle:,} bytes of variables")
    return replace(code, kernels=(replace(kernel, symbol=wrapper.symbol),), log=""), found


def _layout(kernel: KernelInfo, found: Traits) -> list[tuple[int, int]]:
    """List each parameter's size and alignment."""
    given = {each[0]: each[1] for each in found.alignments}
    sizes = map(argument_bytes, kernel.parameters or ())
    return [(size, given.get(at, size)) for at, size in enumerate(sizes)]


def _spellings(
    source: Source, kernel: KernelInfo, texts: Iterable[bytes]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield expressions for a kernel. With a guess comes a name whose symbol shows what it is."""
    if kernel.name in (name.removeprefix("&") for name in source.names):
        yield kernel.name, ()
        return
    for name, cast in symbols.spellings(kernel, texts):
        yield cast + name, (f"anydev_found<{name}, '$'>",)


def _build(
    source: Source,
    wrapper: Wrapper,
    spellings: Iterator[tuple[str, tuple[str, ...]]],
    format: Format,
    more: Mapping[str, str],
) -> tuple[Code, str]:
    """Try each spelling of the kernel, and return the code and its PTX."""
    stand_ins, said = {**more, _HEADER: wrapper.header()}, ""
    options = (f"--pre-include={_HEADER}", "-w", *source.options)
    edit = with_references if wrapper.in_place else bytes
    for spelling, names in spellings:
        data = edit(source.data) + wrapper.text(spelling, guessed=bool(names)).encode()
        # `inline` is illegal twice, and in an explicit instantiation.
        for defines in (source.defines, (*source.defines, ("anydev_no_inline_keyword", "1"))):
            whole = replace(source, data=data, defines=defines, options=options, names=names)
            try:
                code, text, lowered = nvrtc.Job(whole, format, stand_ins).run(edit=edit)
            except CompileError as error:
                said = error.log or str(error)
                if said.startswith(PREFIX):  # The user's own text has no error.
                    break
                continue
            if all(symbols.is_argument(wrapper.kernel.symbol, it) for it in lowered.values()):
                return code, text
            said = "its name means another function"
            break
    raise _refusal(wrapper.kernel, f"it cannot be called as a device function: {said}")


def _refusal(kernel: KernelInfo, cause: str) -> UnsupportedError:
    return UnsupportedError(f"no values can be folded into {kernel.name}, since {cause}")

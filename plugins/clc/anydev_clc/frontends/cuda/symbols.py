"""Finds a module's kernels and variables, and gives every global a name of the compiler's own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from anydev.plugin import (
    CompileError,
    DebugTypes,
    KernelInfo,
    Parameter,
    Variable,
    name_kernels,
    name_variables,
    with_requested_names,
)
from anydev_clc import limits
from anydev_clc.frontends.cuda import tidying
from anydev_clc.frontends.cuda.clang import NAME_PREFIX
from anydev_clc.frontends.cuda.entries import Entries
from anydev_clc.ir.model import NAME, Global, declared, readable
from anydev_clc.ir.parser import Module
from anydev_clc.ir.primitives import DYNAMIC_SHARED
from anydev_clc.ir.references import rename, variable_lines
from anydev_clc.ir.symbols import VARIABLE_PREFIX
from anydev_clc.ir.types import LOCAL

_BUILTIN = "@anydev.builtin."
"""Starts a header's label for a builtin, so that no function of the source has that symbol."""
_LONGEST_WORD = 60
_WRITABLE = re.compile(
    rf"^(@{VARIABLE_PREFIX}\w+) = [a-z_ ]*?(addrspace\(\d\)|) ?[a-z_ ]*?(?:global|constant) ", re.M
)


class Symbols(NamedTuple):
    """What a module offers. Kernels and functions go by their names in the IR.

    `dynamic_names` has what each function calls the dynamic shared memory, if it uses that.
    """

    kernels: dict[str, KernelInfo]
    variables: tuple[Variable, ...]
    source_names: dict[str, str]
    dynamic_names: dict[str, str]

    @property
    def roots(self) -> list[str]:
        return [*self.kernels, *(f"@{each.symbol}" for each in self.variables)]


def read_symbols(module: Module, debug: Module, expressions: Sequence[str]) -> Symbols:
    """Describe the kernels and variables as the cuda backend does, and rename the globals.

    A source may define a function that has the symbol of a builtin, or of one in libm.
    """
    entries, types = Entries(debug), DebugTypes()
    requested = _requested(module, expressions)
    found = _variables(module)
    writable = {name: each for name, each in found.items() if _is_writable(each)}
    limits.check_variables(writable.values())
    by_symbol = {readable(name): name for name in (*module.definitions, *found)}

    def node(symbol: str) -> str:
        name = by_symbol[symbol]
        return debug.attachment(found[name].metadata if name in found else module.head(name), "dbg")

    named = name_kernels(
        [
            _untyped(module, name)
            for name in module.definitions
            if " ptx_kernel " in module.head(name)
        ]
    )
    kernels = [types.kernel(each, entries.function(node(each.symbol))) for each in named]
    variables = [
        types.variable(each, entries.variable(node(each.symbol)))
        for each in name_variables(Variable(name=readable(name)) for name in writable)
        if node(each.symbol) and writable[by_symbol[each.symbol]].type.size
    ]
    offered = {each.symbol for each in kernels} | {each.symbol for each in variables}
    if others := [each for each in expressions if requested.get(each) not in offered]:
        raise CompileError(f"names= has {others[0]!r}, which is no kernel or device variable.")

    shown = {name: debug.fields(node(readable(name)))["name"] for name in module.definitions}
    names = {name: f"@f{at}.{_word(text)}" for at, (name, text) in enumerate(shown.items())}
    # An output may replace what our headers define under these names.
    names |= {name: name for name in shown if name.startswith("@anydev.")}
    for index, (name, variable) in enumerate(found.items()):
        word = _word(debug.fields(debug.fields(node(readable(name)))["var"])["name"])
        if "extern" in variable.prefix.replace("externally", ""):
            names[name] = DYNAMIC_SHARED if variable.value.type.space == LOCAL else name
        elif name in writable:
            names[name] = f"@{VARIABLE_PREFIX}{index}_{word}"
        elif "private" not in variable.prefix:
            names[name] = f"@v{index}.{word.removeprefix('__anydev_unmade_')}"
    labelled = (name for name in declared(module.header) if name.startswith(_BUILTIN))
    names |= {name: name.replace(_BUILTIN, "@") for name in labelled}
    dynamic_names = {
        names[function]: _last_name(readable(name))
        for name in found
        if names.get(name) == DYNAMIC_SHARED
        for function, text in module.definitions.items()
        if re.search(rf"{re.escape(name)}(?![\w.$])", text)
    }
    rename(module, names)
    variables = [
        replace(each, symbol=names[by_symbol[each.symbol]][1:])
        for each in with_requested_names(variables, requested)
    ]
    _define_variables(module, found, names, {f"@{each.symbol}" for each in variables})

    listed: dict[str, KernelInfo] = {}
    for info in with_requested_names(kernels, requested):
        name = names[by_symbol[info.symbol]]
        listed[_copy(module, name, len(listed)) if name in listed else name] = replace(
            info, symbol=""
        )
    taken = {info.name for info in listed.values()}
    source_names = {names[name]: text + "()" * (text in taken) for name, text in shown.items()}
    source_names |= {name: info.name for name, info in listed.items()}
    return Symbols(listed, tuple(variables), source_names, dynamic_names)


def _last_name(symbol: str) -> str:
    """A variable's own name, out of a symbol that may be mangled with those of its scopes."""
    name, rest = symbol, symbol[2:] if symbol.startswith("_Z") else ""
    while length := re.search(r"\d+", rest):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name


def _requested(module: Module, expressions: Sequence[str]) -> dict[str, str]:
    """The symbol that each of `Source.names` stands for."""
    lines, found = variable_lines(module), {}
    for index, expression in enumerate(expressions):
        line = lines.get(f"@{NAME_PREFIX}{index}", "")
        if (name := re.search(f"@{NAME}", line)) and "getelementptr" not in line:
            found[expression] = readable(name[0])
    return found


def _variables(module: Module) -> dict[str, Global]:
    own = (f"@{NAME_PREFIX}", "@anydev.")
    return {n: each for n, each in module.read_variables().items() if not n.startswith(own)}


def _is_writable(variable: Global) -> bool:
    """Tell whether the host or a kernel may write a variable that the whole device has one of."""
    words = variable.prefix.split()
    if "external" in words or variable.value.type.space == LOCAL:
        return False
    return "externally_initialized" in words or "global" in words


def _untyped(module: Module, name: str) -> KernelInfo:
    """A kernel, of whose parameters only the sizes are known."""
    kernel = module.function(name, body=False)
    limits.check(len(kernel.parameters), limits.MOST_PARAMETERS, "parameters", readable(name))
    parameters = []
    for index, (value, passing) in enumerate(zip(kernel.parameters, kernel.passing, strict=True)):
        size = (module.copied(passing) or value.type).size
        parameters.append(Parameter(name=f"arg{index}", space="unknown", size=size))
    group = re.search(r"#\d+", kernel.suffix)
    bounds = group and re.search(
        rf'attributes {group[0]} = .*"nvvm\.maxntid"="([1-9]\d*)', module.header
    )
    extra = {"max_threads": int(bounds[1])} if bounds else {}
    return KernelInfo(name=readable(name), parameters=tuple(parameters), extra=extra)


def _word(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "", name.partition("<")[0])[:_LONGEST_WORD]


def _define_variables(
    module: Module, found: dict[str, Global], names: dict[str, str], exported: set[str]
) -> None:
    """Keep LLVM from assuming the value of a writable variable, and join the dynamic arrays."""

    def redefined(line: re.Match[str]) -> str:
        return f"{line[1]} = {'internal ' * (line[1] not in exported)}{line[2]} global "

    module.header = _WRITABLE.sub(redefined, module.header)
    dynamic = [each.alignment for name, each in found.items() if names.get(name) == DYNAMIC_SHARED]
    if dynamic:
        module.header = re.sub(rf"(?m)^{DYNAMIC_SHARED} = .*\n", "", module.header)
        module.header += f"\n{DYNAMIC_SHARED} = external addrspace({LOCAL}) global [0 x i8], "
        module.header += f"align {max(16, *dynamic)}\n"


def _copy(module: Module, kernel: str, index: int) -> str:
    """Define a kernel again, since `names=` spells it in two ways."""
    name = f"{kernel}.{index}"
    module.definitions[name] = tidying.without_locations(module.definitions[kernel]).replace(
        kernel, name, 1
    )
    return name

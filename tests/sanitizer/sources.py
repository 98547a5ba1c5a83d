"""Reading and editing the corpus's sources. Every edit keeps the line numbers."""

from __future__ import annotations

import re

_FUNCTION = re.compile(r"^(?![\s/#]|typedef)[^\n;]*?(\w+)\([^(){;]*\) \{\n.*?^\}", re.M | re.S)
_BARRIER = re.compile(r"\s+(\w*barrier|__syncthreads|__syncwarp|\w+\.sync)\(.*\);( // \w+)?")
_IN_CUDA = {
    r"^kernel ": 'extern "C" __global__ ',
    r"^static ": "__device__ ",
    r"^( +)local ": r"\1__shared__ ",
    r"\b(local|global) (?=(const )?\w+\*)": "",
    r"\bbarrier\(.*\);": "__syncthreads();",
    r"\bmem_fence\(.*\);": "__threadfence();",
    r"\batomic_(add|min|max)\b": lambda found: f"atomic{found[1].title()}",
    r"\batomic_xchg\b": "atomicExch",
    r"\batomic_cmpxchg\b": "atomicCAS",
    r"\bas_int\b": "__float_as_int",
    r"\bu(char|short|int)\b": r"unsigned \1",
}
_IDS = {
    "local_id": "threadIdx.{0}",
    "group_id": "blockIdx.{0}",
    "local_size": "blockDim.{0}",
    "num_groups": "gridDim.{0}",
    "global_id": "(blockIdx.{0} * blockDim.{0} + threadIdx.{0})",
}


def in_cuda(text: str) -> str:
    """Translate the little of OpenCL C that the portable files use."""
    for pattern, replacement in _IN_CUDA.items():
        text = re.sub(pattern, replacement, text, flags=re.M)
    return re.sub(r"get_(\w+)\((\d)\)", lambda m: _IDS[m[1]].format("xyz"[int(m[2])]), text)


def lines_of(text: str, kernel: str) -> dict[int, str]:
    """Give the lines of a kernel and of the functions that it calls, by their numbers."""
    functions = {found[1]: found for found in _FUNCTION.finditer(text)}
    lines, pending = {}, [kernel]
    while pending:
        if found := functions.pop(pending.pop(), None):
            lines.update(enumerate(found[0].split("\n"), text.count("\n", 0, found.start()) + 1))
            pending += re.findall(r"(\w+)[(<]", found[0])
    assert lines, f"no kernel {kernel}"
    return dict(sorted(lines.items()))


def barriers(lines: dict[int, str]) -> list[int]:
    """List the lines that are a barrier. One under `#if` is a mend, which its case covers."""
    numbers, conditional = [], False
    for number, line in lines.items():
        if line.startswith(("#if", "#endif")):
            conditional = line.startswith("#if")
        elif not conditional and _BARRIER.fullmatch(line):
            numbers.append(number)
    return numbers


def without(text: str, numbers: set[int]) -> str:
    return "\n".join("" if n in numbers else line for n, line in enumerate(text.split("\n"), 1))

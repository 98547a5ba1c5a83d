"""Builds what a module needs of the start-up files and of libc++.

libc++ comes as source in the ziglang wheel. All of it takes minutes to build, so a module gets only
the files that its undefined symbols point to. Exceptions, `new` and type information come from the
system's libstdc++, which libc++ supports as its ABI library, so one handler catches what any module
throws.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from anydev.plugin import ModuleError, Zig
from anydev_host.systems import toolchain
from anydev_host.systems.linux import binaries, libraries, machine

# The source file that defines a symbol. The first match wins; with none, everything is built.
_SOURCES = {
    r"^_ZN?K?St(11logic|13runtime)_error|__throw_runtime_error": "stdexcept",
    r"bad_array_new_length|bad_alloc|exception_ptr|nested_exception|bad_cast|bad_typeid"
    r"|uncaught_exception|current_exception|rethrow_": "exception",
    r"^_ZN?K?St3__1(12basic_string|\d+to_w?string|\d+sto[a-z]+E|pl)": "string",
    r"^_ZNSt3__16__sort": "algorithm",
    r"__next_prime": "hash",
    r"__shared_(weak_)?count|bad_weak_ptr|__get_sp_mut|3__15align": "memory",
    r"^_ZN?K?St3__1\d+(regex_|__get_classname|__get_collation|__match_any)|regex_error": "regex",
    r"verbose_abort": "verbose_abort",
    r"bad_function_call|__hash_memory": "functional",
    r"bad_optional_access": "optional",
    r"bad_variant_access": "variant",
    r"bad_any_cast": "any",
    r"__call_once": "call_once",
    r"random_device": "random",
    r"(system|steady)_clock": "chrono",
    r"^_ZN?K?St3__1\dw?c(out|err|log|in)E|ios_base4Init": "iostream",
    r"^_Z(T\w+?_?)?N?K?St3__1\d+basic_\w*(stream|buf|ios)": "ios.instantiations",
    r"ios_base|iostream_category": "ios",
    r"^_Z(T\w)?N?K?St3__1\d+(locale|ctype|codecvt|num_|numpunct|collate|money|time_)": "locale",
    r"system_error|error_c(ode|ategory|ondition)|__do_message|(system|generic)_category": (
        "system_error error_category"
    ),
    r"^_ZN?K?St3__1\d+(thread|this_thread|__thread_)": "thread",
    r"condition_variable": "condition_variable condition_variable_destructor",
    r"St3__1\d+(recursive_|timed_)?mutex": "mutex mutex_destructor",
    r"future|__assoc_sub_state|St3__17promise": "future",
    r"to_chars|from_chars": "charconv ryu/d2fixed ryu/d2s ryu/f2s",
}
# These would replace parts of the ABI library.
_LEFT_OUT = {"new", "new_handler", "typeinfo"}
_NEED_STARTUP = frozenset({"__dso_handle", "atexit", "pthread_atfork"})


def objects_for(arch: str, needs: Sequence[str]) -> list[bytes]:
    """Return the objects that define the undefined symbols `needs`, and theirs."""
    objects = _library_objects(arch, needs)
    if objects or _NEED_STARTUP.intersection(needs):
        objects.append(toolchain.build_once(arch, Path(__file__).with_name("startup.c")))
    return objects


def _library_objects(arch: str, needs: Sequence[str]) -> list[bytes]:
    built: dict[str, bytes] = {}
    undefined, defined = set(needs), set[str]()
    while wanted := _sources_for(undefined - defined, built):
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and seldom needed.

        with ThreadPoolExecutor(machine.cores()) as pool:
            objects = pool.map(lambda name: _build(arch, name), wanted)
            for name, data in zip(wanted, objects, strict=True):
                built[name] = data
                contents = binaries.index(data, "cpu-object", arch)
                undefined.update(contents.undefined)
                defined.update(contents.defined)
    return [built[name] for name in sorted(built)]


def _sources_for(symbols: Collection[str], built: Collection[str]) -> list[str]:
    mangled = [symbol for symbol in symbols if symbol.startswith("_Z")]
    missing = libraries.unresolved(mangled, ["libstdc++.so.6"] if mangled else [])
    ours = [symbol for symbol in missing if re.match(r"_Z(T\w+?)?N?K?St", symbol)]
    guesses = (
        next((names for pattern, names in _SOURCES.items() if re.search(pattern, symbol)), "")
        for symbol in ours
    )
    wanted = {name for names in guesses for name in names.split()}.difference(built)
    if ours and not wanted:
        root = Zig().lib / "libcxx" / "src"
        files = [
            file for folder in ("", "ryu", "filesystem") for file in root.glob(f"./{folder}/*.cpp")
        ]
        wanted = {str(file.relative_to(root).with_suffix("")) for file in files}
        wanted = wanted.difference(built, _LEFT_OUT)
    return sorted(wanted)


def _build(arch: str, name: str) -> bytes:
    root = Zig().lib / "libcxx"
    if not (source := root / "src" / f"{name}.cpp").exists():
        raise ModuleError(f"the module needs libc++, and this ziglang lacks {source}")
    options = [
        "-w", "-ffunction-sections", "-fdata-sections", "-DNDEBUG", "-DLIBSTDCXX",
        "-D__GLIBCXX__", "-D_LIBCPP_BUILDING_LIBRARY", "-DLIBC_NAMESPACE=anydev_libc",
        f"-I{root / 'src'}", f"-I{root / 'libc'}", *Zig().header_options(arch, cxx=True),
    ]  # fmt: skip
    return toolchain.build_once(arch, source, *options)

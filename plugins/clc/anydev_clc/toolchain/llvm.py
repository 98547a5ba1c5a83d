"""LLVM itself, through llvmlite: parsing, linking, optimising and emitting code."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Collection, Sequence
from typing import Any

import llvmlite
import llvmlite.binding as binding

from anydev.plugin import CompileError
from anydev_clc.toolchain import floats


@functools.cache
def _initialize() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # This pass only complains, on standard error, of loops that it could not unroll.
    # Later versions make the option part of the bisector, which logs every pass that it runs.
    if binding.llvm_version_info[0] == 22:
        binding.set_option("anydev", "-opt-disable=transform-warning")


def _check_versions(ir: str) -> None:
    """Raise if the clang that wrote `ir` is newer than the LLVM that must read it."""
    clang = re.search(r'\n!\d+ = !\{!"[^"]*clang version (\d+)', ir)
    if clang and int(clang[1]) > binding.llvm_version_info[0]:
        raise CompileError(
            f"ziglang holds clang {clang[1]}, whose output llvmlite {llvmlite.__version__} (LLVM "
            f"{binding.llvm_version_info[0]}) cannot read: pip install --upgrade llvmlite"
        )


class Backend(contextlib.ExitStack):
    """One compilation's use of LLVM, in a `with` block.

    The block's end frees the modules and then their context. The garbage collector might free them
    in the other order, which crashes.
    """

    def __init__(self, triple: str, cpu: str, features: str, optimize: bool) -> None:
        super().__init__()
        _initialize()
        self.triple = triple
        self.optimize = optimize
        self._context = self.enter_context(binding.create_context())
        self._machine = binding.Target.from_triple(triple).create_target_machine(
            cpu, features, opt=2 if optimize else 0, reloc="pic", codemodel="default"
        )

    def load(self, parts: Sequence[str | bytes], exported: Collection[str]) -> Any:
        """Link texts and bitcode into a module, and drop what `exported` does not reach."""
        for text in (part for part in parts if isinstance(part, str)):
            _check_versions(text)
        try:
            module, *others = map(self._parse, parts)
            for other in others:
                module.link_in(other)
            module.verify()
        except RuntimeError as error:
            advice = "LLVM refused anydev's own output; please report this bug."
            raise CompileError(advice, str(error)) from error
        for symbol in (*module.functions, *module.global_variables):
            if not symbol.is_declaration and symbol.name not in exported:
                symbol.linkage = "internal"
        self.run(module, "global_dead_code_eliminate")
        return module

    def _parse(self, part: str | bytes) -> Any:
        if isinstance(part, str):
            text = f'target triple = "{self.triple}"\n'
            text += f'target datalayout = "{self._machine.target_data}"\n'
            text += re.sub(r"^target .*", "", part, flags=re.MULTILINE)
            if binding.llvm_version_info[0] > floats.LAST_LLVM:
                text = floats.respell(text)
            return self.enter_context(binding.parse_assembly(text, self._context))
        module = self.enter_context(binding.parse_bitcode(part, self._context))
        module.triple, module.data_layout = self.triple, str(self._machine.target_data)
        return module

    def _builder(self, level: int = 2) -> Any:
        tuning = binding.create_pipeline_tuning_options(level)
        return binding.create_pass_builder(self._machine, tuning)

    def run(self, module: Any, *passes: str) -> None:
        """Run passes, by llvmlite's names for them."""
        manager = binding.create_new_module_pass_manager()
        for name in passes:
            getattr(manager, f"add_{name}_pass")()
        manager.run(module, self._builder())

    def drop_atomicity(self, module: Any, prefix: str) -> None:
        """Make plain loads and stores of the atomics in functions named with `prefix`."""
        for function in module.functions:
            if function.name.startswith(prefix):
                manager = binding.create_new_function_pass_manager()
                manager.add_lower_atomic_pass()
                manager.run(function, self._builder())

    def inline(self, module: Any) -> None:
        """Inline what is marked for it, and turn variables into values."""
        self.run(module, "sroa", "always_inliner", "global_dead_code_eliminate", "sroa")

    def simplify(self, module: Any) -> None:
        """Optimise each function, but leave loops rolled and scalar unless fully unrolled."""
        if not self.optimize:
            return
        # Small branches become selects here, before jump threading can tangle them.
        self.run(module, "simplify_cfg")
        for function in module.functions:
            if not function.is_declaration:
                builder = self._builder()
                builder.getFunctionPassManager().run(function, builder)

    def optimize_fully(self, module: Any) -> None:
        builder = self._builder(3 if self.optimize else 0)
        builder.getModulePassManager().run(module, builder)

    def text(self, module: Any) -> str:
        """The module with a name on every value and block, as `Module.function` needs."""
        self.run(module, "instruction_namer")
        return str(module)

    def object_file(self, module: Any) -> bytes:
        return bytes(self._machine.emit_object(module))

    def assembly(self, module: Any) -> str:
        return str(self._machine.emit_assembly(module))


def undefined(module: Any) -> list[str]:
    """The functions that a module declares but does not define, intrinsics included."""
    return [function.name for function in module.functions if function.is_declaration]

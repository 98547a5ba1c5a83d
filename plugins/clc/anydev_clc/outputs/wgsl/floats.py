"""Floating-point arithmetic. A `half` is computed as a `float`, and then rounded."""

from __future__ import annotations

from collections.abc import Sequence

from anydev_clc.ir.model import Instruction
from anydev_clc.ir.types import DOUBLE, FLOAT, HALF, Type
from anydev_clc.outputs.wgsl.body import Body
from anydev_clc.outputs.wgsl.code import ZERO, Word, spell
from anydev_clc.outputs.wgsl.integers import Integers, Words, words_of

BUILTIN = "@wgsl."
"""The library calls a function on floats by this and a name: see `Floats.for_library`."""

_OPERATORS = {"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_ORDERED = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_FUNCTIONS = {
    **{name: name for name in ("floor", "ceil", "trunc", "sqrt", "fma")},
    **{"fmuladd": "fma", "rint": "round", "nearbyint": "round", "roundeven": "round"},
    **{"minnum": "min", "maxnum": "max", "minimumnum": "min", "maximumnum": "max"},
}
_ROUNDED = {"fdiv": "divide", "sqrt": "sqrt", "fma": "fma"}
_MANTISSAS = {HALF: 10, FLOAT: 23, DOUBLE: 52}


class Floats:
    """Writes arithmetic on one floating-point type."""

    def __init__(self, body: Body, kind: Type) -> None:
        self._body, self._code, self._kind = body, body.code, kind
        self._bits = Integers(body.code, kind.bits)
        self._sign, self._mantissa = 1 << kind.bits - 1, _MANTISSAS[kind]
        self._infinity = self._sign - (1 << self._mantissa)
        self._name = "f64" if kind is DOUBLE else "f32"

    def real(self, words: Words) -> str:
        """An expression of the type `f32` or `f64`."""
        top, field = words[-1], int(self._infinite(False)[-1])
        if isinstance(top, int) and top & field == field:  # WGSL has no infinite constant, nor NaN.
            words = [*words[:-1], *self.hidden([top])]
        if self._kind is DOUBLE:
            if "fp64" not in self._body.features:
                raise self._body.refuse(
                    "computes with double, and this device lacks the flag fp64. Use float, and "
                    "write constants as 0.5f."
                )
            return f"to_double({spell(words[0])}, {spell(words[1])})"
        if self._kind is HALF:
            return f"from_half({spell(words[0])})"
        (word,) = words
        return self._body.reals.get(word) or f"bitcast<f32>({spell(word)})"

    def result(self, expression: str) -> Words:
        """The inverse of `real`."""
        code = self._code
        if self._kind is DOUBLE:
            self.real([0, 0])
            return code.components(code.let(f"from_double({expression})", "vec2<u32>"), 2)
        return [code.let(f"{'to_half' if self._kind is HALF else 'bitcast<u32>'}({expression})")]

    def _number(self, exponent: int, negative: bool = False) -> Words:
        """A power of two, or infinity if that is too large."""
        biased = exponent + (self._infinity >> self._mantissa + 1) << self._mantissa
        return self._bits.constant(min(biased, self._infinity) | self._sign * negative)

    def _infinite(self, negative: bool) -> Words:
        return self._bits.constant(self._infinity | self._sign * negative)

    def magnitude(self, words: Words) -> Words:
        return self._resigned("abs", words, "and", self._sign - 1)

    def negate(self, words: Words) -> Words:
        return self._resigned("-", words, "xor", self._sign)

    def _resigned(self, function: str, words: Words, op: str, mask: int) -> Words:
        """Change only the sign bit. Arithmetic on the result takes WGSL's `function` instead."""
        found = self._bits.binary(op, words, self._bits.constant(mask))
        if self._kind is FLOAT and isinstance(found[0], str):
            self._body.reals[found[0]] = f"{function}({self.real(words)})"
        return found

    def copysign(self, size: Words, sign: Words) -> Words:
        bit = self._bits.binary("and", sign, self._bits.constant(self._sign))
        return self._bits.binary("or", self.magnitude(size), bit)

    def is_nan(self, words: Words) -> Word:
        return self._bits.compare("ugt", self._size(words), self._bits.constant(self._infinity))

    def _size(self, words: Words) -> Words:
        """The magnitude, for tests of its bits, since a driver may assume that no float is NaN.

        Unless the exponent is hidden, NVIDIA's can take a NaN that was just computed for finite.
        """
        top = words[-1:] if isinstance(words[-1], int) else self.hidden(words[-1:])
        return self.magnitude([*words[:-1], *top])

    def _operand(self, words: Words) -> str:
        """Hide a zero, since a driver would fold even the `x * 0` and `x + 0` that LLVM may not."""
        is_zero = words in (self._bits.constant(0), self._bits.constant(self._sign))
        return self.real(self.hidden(words) if is_zero else words)

    def binary(self, op: str, left: Words, right: Words) -> Words:
        if op not in _OPERATORS:
            raise self._body.refuse("uses clang's own remainder of floats. Call fmod instead.")
        if left == right and op in ("fsub", "fdiv"):
            left = self.hidden(left)
        return self.result(f"{self._operand(left)} {_OPERATORS[op]} {self._operand(right)}")

    def compare(self, predicate: str, left: Words, right: Words) -> Word:
        code, relation = self._code, predicate[1:]
        if predicate in ("true", "false"):
            return predicate == "true"
        if predicate in ("ord", "uno"):
            unordered = code.either(self.is_nan(left), self.is_nan(right))
            return unordered if predicate == "uno" else code.negate(unordered)
        if predicate == "oeq" and right in (self._infinite(False), self._infinite(True)):
            return self._bits.compare("eq", left, right)
        if predicate[0] == "u":  # What `!=` says of NaN depends on the API.
            return code.negate(self.compare(f"o{_OPPOSITE[relation]}", left, right))
        if relation == "ne":  # Nor will `<` or `>` do, of which a driver makes `!=`.
            same = self.compare("oeq", left, right)
            return code.negate(code.either(same, self.compare("uno", left, right)))
        return code.let(f"{self.real(left)} {_ORDERED[relation]} {self.real(right)}", "bool")

    def in_classes(self, words: Words, classes: int) -> Word:
        """Do what `llvm.is.fpclass` does."""
        code, bits, size = self._code, self._bits, self._size(words)
        quiet, normal = self._infinity | 1 << self._mantissa - 1, 1 << self._mantissa
        negative = bits.is_negative(words)
        # The least magnitude of each class, and its bits in `classes` for a minus and a plus sign.
        table = [(0, 5, 6), (1, 4, 7), (normal, 3, 8), (self._infinity, 2, 9)]
        table += [(self._infinity + 1, 0, 0), (quiet, 1, 1)]
        found: Word = False
        for least, minus, plus in table:
            wanted = code.select(negative, bool(classes >> minus & 1), bool(classes >> plus & 1))
            found = code.select(bits.compare("uge", size, bits.constant(least)), wanted, found)
        return found

    def function(self, name: str, arguments: Sequence[Words]) -> Words | None:
        """Apply an intrinsic whose operands and result have this type. None if it is unknown."""
        first = arguments[0]
        if name in _FUNCTIONS:
            return self.builtin(_FUNCTIONS[name], arguments)
        if name == "fabs":
            return self.magnitude(first)
        if name == "copysign":
            return self.copysign(*arguments)
        if name == "canonicalize":
            return first
        if name == "round":
            whole = self.builtin("trunc", [first])
            rest = self.magnitude(self.binary("fsub", first, self.hidden(whole)))
            away = self.binary("fadd", whole, self.copysign(self._number(0), first))
            return self._bits.select(self.compare("oge", rest, self._number(-1)), away, whole)
        return None

    def builtin(self, name: str, arguments: Sequence[Words]) -> Words:
        return self.result(f"{name}({', '.join(map(self._operand, arguments))})")

    def rounded(self, name: str, arguments: Sequence[Words]) -> Words | None:
        """Apply `fdiv`, `sqrt` or `fma`, correctly rounded. None if the plain one will do."""
        if name not in _ROUNDED or (self._kind is DOUBLE and name != "fma"):
            return None
        return self.builtin(f"rounded_{_ROUNDED[name]}_{self._name}", arguments)

    def divide(self, left: Words, right: Words) -> Words:
        """Divide to within 2.5 ulps, even by a float whose reciprocal would flush to zero."""
        (dividend, *_), (divisor, *_) = self.magnitude(left), self.magnitude(right)
        small = isinstance(dividend, int) and dividend <= int(self._number(0)[0])
        safe = isinstance(divisor, int) and divisor <= int(self._number(126)[0])
        if self._kind is not FLOAT or small or safe:
            return self.binary("fdiv", left, right)
        return self.builtin("divide_f32", [self.hidden(left) if left == right else left, right])

    def for_library(self, name: str, arguments: Sequence[Words]) -> Words | None:
        """Apply one of WGSL's own functions, or `hidden`, `fuses` or `rounded_sqrt`."""
        if name == "hidden":
            return self.hidden(arguments[0])
        if name == "fuses":
            self.real(arguments[0])
            return [self._code.let(f"fuses_{self._name}()", "bool")]
        if name == "rounded_sqrt":
            return self.rounded("sqrt", arguments)
        return self.builtin(name, arguments)

    def hidden(self, words: Words) -> Words:
        """The same value, in a form that no driver can see through, even if it is hidden twice."""
        return [self._code.binary(words[0], "+", self._code.let(ZERO)), *words[1:]]

    def convert(self, words: Words, wanted: Type) -> Words:
        """Convert to another floating-point type."""
        real = self.real(words)
        if self._kind is DOUBLE:
            real = f"{'round_to_odd' if wanted is HALF else 'f32'}({real})"
        return Floats(self._body, wanted).result(f"f64({real})" if wanted is DOUBLE else real)

    def from_integer(self, words: Words, bits: int, signed: bool) -> Words:
        if bits > 64:
            raise self._body.refuse(f"converts an integer of {bits} bits, which WGSL cannot.")
        source, name = Integers(self._code, bits), self._name
        if all(word == 0 for word in words[1:]):
            if signed and bits <= 32:
                return self.result(f"{name}(bitcast<i32>({spell(source.extended(words)[0])}))")
            return self.result(f"{name}({spell(words[0])})")
        negative = source.is_negative(words) if signed else False
        low, high = map(spell, source.negate_if(negative, words))
        size = self.result(f"{name}_of_wide({low}, {high})")
        return self._bits.select(negative, self.negate(size), size)

    def to_integer(self, words: Words, bits: int, signed: bool) -> Words:
        if bits > 64:
            raise self._body.refuse(f"converts to an integer of {bits} bits, which WGSL cannot.")
        code, wanted = self._code, Integers(self._code, bits)
        if bits <= 32:  # A negative number wraps for a narrow unsigned type, as it does on a CPU.
            form = "bitcast<u32>(i32({}))" if signed or bits < 32 else "u32({})"
            return wanted.cut([code.let(form.format(self.real(words)))])
        pair = code.let(f"wide_of_{self._name}({self.real(self.magnitude(words))})", "vec2<u32>")
        return wanted.negate_if(self._bits.is_negative(words), wanted.cut(code.components(pair, 2)))

    def saturate(self, words: Words, bits: int, signed: bool) -> Words:
        """Convert to the nearest integer that the type has, and NaN to 0."""
        wanted, top = Integers(self._code, bits), bits - signed
        least = self._number(top, negative=True) if signed else self._bits.constant(0)
        found = self.to_integer(words, bits, signed)
        for holds, number in (
            (self.compare("oge", words, self._number(top)), (1 << top) - 1),
            (self.compare("ole", words, least), -(1 << top) * signed),
            (self.is_nan(words), 0),
        ):
            found = wanted.select(holds, words_of(number, bits), found)
        return found


def must_round(each: Instruction) -> bool:
    """Tell whether the source's language leaves an instruction no room for error."""
    licences = {"fast", "afn", "arcp"} if each.op == "fdiv" else {"fast", "afn"}
    return "!fpmath" not in each.metadata and licences.isdisjoint(each.flags)

"""Every overload of the builtins that compute a value, with its meaning and its error bound.

A form lists the result's type and the parameters'. With T for a vector of the builtin's type:

    I, U, W  signed, unsigned and twice as wide        t, f  one element; one int
    N        a vector of int                           B     a relational result
    *T, *N   a second result, through a pointer to each address space
"""

import inspect
import itertools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from compiler.library import references as ref
from compiler.library.references import PI, unless
from compiler.library.values import (
    DTYPES,
    FLOATING,
    INTEGER,
    SIGNED,
    UNSIGNED,
    WIDTHS,
    resized,
    vector,
)

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


@dataclass(frozen=True)
class Builtin:
    name: str
    forms: str
    reference: Callable
    ulps: float = 0  # 0 means correctly rounded
    types: tuple[str, ...] = FLOATING
    widths: tuple[int, ...] = WIDTHS
    inputs: tuple[float, float] | None = None  # by default anything, special values included
    scale: float = 0  # an ulp is at least that of this number, where cancellation is allowed


@dataclass(frozen=True)
class Overload:
    builtin: Builtin
    results: tuple[tuple[str, int], ...]
    parameters: tuple[tuple[str, int], ...]
    space: str = ""  # of the second result

    def __str__(self):
        types = [vector(*each) for each in self.parameters]
        types += [f"{self.space} {vector(*each)}*" for each in self.results[1:]]
        return f"{self.builtin.name}({', '.join(types)})"

    @property
    def lanes(self):
        return max(width for _, width in self.results + self.parameters)

    def uses(self, element):
        return any(each[0] == element for each in self.results + self.parameters)

    def expected(self, arguments):
        reference = self.builtin.reference
        if inspect.isfunction(reference) and "dtype" in inspect.signature(reference).parameters:
            reference = partial(reference, dtype=arguments[0].dtype)
        with np.errstate(all="ignore"):
            values = reference(
                *(a.astype(ref.WIDE if a.dtype.kind == "f" else object) for a in arguments)
            )
        values = values if isinstance(values, tuple) else (values,)
        if self.builtin.forms.startswith("B"):
            return (values[0].astype(int) * (1 if self.results[0][1] == 1 else -1),)
        return values


def _unary(ulps, **functions):
    return [Builtin(name, "T T", function, ulps) for name, function in functions.items()]


def _binary(ulps, **functions):
    return [Builtin(name, "T T T", function, ulps) for name, function in functions.items()]


def _integer(forms, types=INTEGER, **functions):
    return [Builtin(name, forms, function, types=types) for name, function in functions.items()]


def _relational(forms, **functions):
    return [Builtin(name, forms, function) for name, function in functions.items()]


# The bounds are those of section 7.4 of the OpenCL 1.2 specification.
MATH = [
    *_unary(0, fabs=abs, ceil=np.ceil, floor=np.floor, trunc=np.trunc, rint=np.rint, logb=ref.logb),
    *_unary(0, round=lambda x: np.trunc(x + np.copysign(0.5, x))),
    *_unary(2, cbrt=np.cbrt, log1p=np.log1p, rsqrt=lambda x: 1 / np.sqrt(x)),
    *_unary(3, exp=np.exp, exp2=np.exp2, exp10=lambda x: 10**x, expm1=np.expm1, sqrt=ref.sqrt),
    *_unary(3, log=np.log, log2=np.log2, log10=np.log10),
    *_unary(
        4, sin=np.sin, cos=np.cos, sinh=np.sinh, cosh=np.cosh, sinpi=ref.sinpi, cospi=ref.cospi
    ),
    *_unary(4, asin=np.arcsin, acos=np.arccos, asinh=np.arcsinh, acosh=np.arccosh),
    *_unary(5, tan=np.tan, tanh=np.tanh, atan=np.arctan, atanh=np.arctanh),
    *_unary(5, asinpi=lambda x: np.arcsin(x) / PI, acospi=lambda x: np.arccos(x) / PI),
    *_unary(5, atanpi=lambda x: np.arctan(x) / PI),
    *_unary(6, tanpi=lambda x: ref.sinpi(x) / ref.cospi(x)),
    *_unary(16, erf=ref.erf, erfc=ref.erfc, tgamma=ref.tgamma),
    *_binary(0, copysign=np.copysign, fmod=np.fmod, remainder=lambda x, y: ref.remquo(x, y)[0]),
    *_binary(0, fdim=lambda x, y, dtype: np.where(x <= y, 0, x.astype(dtype) - y.astype(dtype))),
    *_binary(
        0,
        nextafter=lambda x, y, dtype: ref.either_zero(
            x, y, np.nextafter(x.astype(dtype), y.astype(dtype))
        ),
    ),
    *_binary(
        0,
        maxmag=lambda x, y: ref.by_magnitude(x, y, abs(x) > abs(y), abs(y) > abs(x), np.fmax(x, y)),
    ),
    *_binary(
        0,
        minmag=lambda x, y: ref.by_magnitude(x, y, abs(x) < abs(y), abs(y) < abs(x), np.fmin(x, y)),
    ),
    *_binary(4, hypot=np.hypot),
    *_binary(6, atan2=np.arctan2, atan2pi=lambda y, x: np.arctan2(y, x) / PI),
    *_binary(16, pow=ref.power, powr=ref.powr),
    Builtin("fmax", "T T T, T T t", lambda x, y: ref.either_zero(x, y, np.fmax(x, y))),
    Builtin("fmin", "T T T, T T t", lambda x, y: ref.either_zero(x, y, np.fmin(x, y))),
    Builtin("fma", "T T T T", ref.fma),
    Builtin("mad", "T T T T", lambda x, y, z: x * y + z, 2, inputs=(-4, 4), scale=16),
    Builtin("pown", "T T N", lambda x, n: x ** n.astype(ref.WIDE), 16),
    Builtin("rootn", "T T N", ref.rootn, 16),
    Builtin("ldexp", "T T N, T T f", lambda x, n: np.ldexp(x, np.clip(n, -5000, 5000).astype(int))),
    Builtin("ilogb", "N T", ref.ilogb),
    Builtin("nan", "T U", lambda code: np.full(code.shape, np.nan)),
    Builtin("frexp", "T T *N", ref.frexp),
    Builtin("fract", "T T *T", ref.fract),
    Builtin("modf", "T T *T", np.modf),
    Builtin("sincos", "T T *T", lambda x: (np.sin(x), np.cos(x)), 4),
    Builtin("remquo", "T T T *N", ref.remquo),
    # The specification sets no bound for these two.
    Builtin("lgamma", "T T", ref.lgamma, 64, scale=16),
    Builtin("lgamma_r", "T T *N", ref.lgamma_r, 64, scale=16),
]
_APPROXIMATE = [
    *(
        each
        for each in MATH
        if re.fullmatch(r"(exp|log)(2|10)?|sin|cos|tan|powr|r?sqrt", each.name)
    ),
    Builtin("divide", "T T T", operator.truediv),
    Builtin("recip", "T T", lambda x: 1 / x),
]
MATH += [
    replace(
        each, name=prefix + each.name, types=("float",), ulps=8192, inputs=(0.01, end), scale=scale
    )
    for prefix, end, scale in [("half_", 16, 0), ("native_", 1.5, 1)]
    for each in _APPROXIMATE
]

_GEOMETRIC = partial(Builtin, widths=(1, 2, 3, 4))
_FAST = partial(_GEOMETRIC, ulps=8192, types=("float",), inputs=(-4, 4))
OTHERS = [
    Builtin("max", "T T T, T T t", np.maximum, inputs=(-4, 4)),
    Builtin("min", "T T T, T T t", np.minimum, inputs=(-4, 4)),
    Builtin(
        "clamp",
        "T T T T, T T t t",
        lambda x, a, b: unless(
            ~(a < b) | (a * b == 0) | np.isnan(a * b), np.fmin(np.fmax(x, a), b)
        ),
    ),
    *_unary(2, degrees=lambda x: x * 180 / PI, radians=lambda x: x * PI / 180),
    *_unary(0, sign=lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x)))),
    Builtin("mix", "T T T T, T T T t", lambda x, y, a: x + (y - x) * a, 4, inputs=(0, 1), scale=1),
    Builtin("step", "T T T, T t T", lambda edge, x: np.where(x < edge, 0, 1)),
    Builtin("smoothstep", "T T T T, T t t T", ref.smoothstep, 16, inputs=(-4, 4), scale=1),
    _GEOMETRIC(
        "dot", "t T T", lambda a, b: (a * b).sum(1, keepdims=True), 4, inputs=(-4, 4), scale=32
    ),
    _GEOMETRIC("length", "t T", ref.length, 5),
    _GEOMETRIC("distance", "t T T", lambda a, b: ref.length(a - b), 8),
    _GEOMETRIC("normalize", "T T", ref.normalize, 6),
    Builtin("cross", "T T T", ref.cross, 3, widths=(3, 4), inputs=(-4, 4), scale=16),
    _FAST("fast_length", "t T", ref.length),
    _FAST("fast_distance", "t T T", lambda a, b: ref.length(a - b)),
    _FAST("fast_normalize", "T T", ref.normalize),
    *_integer("U T", abs=abs),
    *_integer("U T T", abs_diff=lambda x, y: abs(x - y)),
    *_integer(
        "T T",
        clz=lambda x, dtype: np.where(x < 0, 0, ref.bit_count(dtype) - ref.each(int.bit_length)(x)),
    ),
    *_integer(
        "T T", popcount=lambda x, dtype: ref.each(int.bit_count)(x % 2 ** ref.bit_count(dtype))
    ),
    *_integer(
        "T T T", hadd=lambda x, y: x + y >> 1, rhadd=lambda x, y: x + y + 1 >> 1, rotate=ref.rotate
    ),
    *_integer("T T T", add_sat=lambda x, y, dtype: ref.saturate(x + y, dtype)),
    *_integer("T T T", sub_sat=lambda x, y, dtype: ref.saturate(x - y, dtype)),
    *_integer("T T T", mul_hi=lambda x, y, dtype: x * y >> ref.bit_count(dtype)),
    *_integer("T T T T", mad_hi=lambda x, y, z, dtype: (x * y >> ref.bit_count(dtype)) + z),
    *_integer("T T T T", mad_sat=lambda x, y, z, dtype: ref.saturate(x * y + z, dtype)),
    *_integer("T T T, T T t", max=np.maximum, min=np.minimum),
    *_integer(
        "T T T T, T T t t", clamp=lambda x, a, b: unless(a > b, np.minimum(np.maximum(x, a), b))
    ),
    *_integer(
        "W T U",
        SIGNED[:3] + UNSIGNED[:3],
        upsample=lambda x, y, dtype: x << ref.bit_count(dtype) | y,
    ),
    Builtin("mul24", "T T T", operator.mul, types=("int", "uint"), inputs=(0, 2**23)),
    Builtin(
        "mad24", "T T T T", lambda x, y, z: x * y + z, types=("int", "uint"), inputs=(0, 2**23)
    ),
    *_relational("B T T", isequal=operator.eq, isnotequal=operator.ne, isgreater=operator.gt),
    *_relational("B T T", isgreaterequal=operator.ge, isless=operator.lt, islessequal=operator.le),
    *_relational("B T T", islessgreater=lambda x, y: (x < y) | (x > y)),
    *_relational("B T T", isordered=lambda x, y: (x == x) & (y == y)),
    *_relational("B T T", isunordered=lambda x, y: (x != x) | (y != y)),
    *_relational("B T", isfinite=np.isfinite, isinf=np.isinf, isnan=np.isnan, signbit=np.signbit),
    *_relational(
        "B T", isnormal=lambda x, dtype: np.isfinite(x) & (abs(x) >= np.finfo(dtype).tiny)
    ),
    *_integer("f T", SIGNED, any=lambda x: (x < 0).any(1, keepdims=True).astype(int)),
    *_integer("f T", SIGNED, all=lambda x: (x < 0).all(1, keepdims=True).astype(int)),
    Builtin("bitselect", "T T T T", ref.bitselect, types=INTEGER),
    Builtin("bitselect", "T T T T", ref.bitselect, inputs=(-4, 4)),
    Builtin("select", "T T T I, T T T U", ref.select, types=tuple(DTYPES)),
]


def _type(letter, element, width):
    if letter == "B":
        letter = "I" if width > 1 else "f"
    if letter in "IUW":
        kind = {"I": "i", "U": "u", "W": DTYPES[element].kind}[letter]
        return resized(element, kind, 2 if letter == "W" else 1), width
    return "int" if letter in "Nf" else element, 1 if letter in "tf" else width


def _expand(builtin):
    for element, width, form in itertools.product(
        builtin.types, builtin.widths, builtin.forms.split(", ")
    ):
        result, *rest = (_type(word[-1], element, width) for word in form.split())
        if "*" in form:
            for space in ("private", "global", "local"):
                yield Overload(builtin, (result, rest[-1]), tuple(rest[:-1]), space)
        else:
            yield Overload(builtin, (result,), tuple(rest))


def _conversions():
    for source, name, width, mode in itertools.product(DTYPES, DTYPES, WIDTHS, ROUNDINGS):
        references = {"": partial(ref.to_floating, destination=DTYPES[name], mode=mode)}
        if name in INTEGER:
            to_integer = partial(ref.to_integer, destination=DTYPES[name], mode=mode)
            references = {sat: partial(to_integer, saturated=bool(sat)) for sat in ("", "_sat")}
        for sat, reference in references.items():
            builtin = Builtin(f"convert_{vector(name, width)}{sat}{mode}", "", reference)
            yield Overload(builtin, ((name, width),), ((source, width),))


def _shuffles():
    sizes = (2, 4, 8, 16)
    for element, width, lanes, sources in itertools.product(DTYPES, sizes, sizes, (1, 2)):
        builtin = Builtin("shuffle" if sources == 1 else "shuffle2", "", ref.shuffle)
        parameters = ((element, width),) * sources + ((resized(element, "u"), lanes),)
        yield Overload(builtin, ((element, lanes),), parameters)


def overloads(builtins):
    return list({str(each): each for builtin in builtins for each in _expand(builtin)}.values())


def scalars(builtins, element):
    scalar = [
        replace(each, widths=(1,), types=(element,)) for each in builtins if element in each.types
    ]
    return [each for each in overloads(scalar) if each.space in ("", "private")]


def every_overload():
    return [*overloads(MATH + OTHERS), *_conversions(), *_shuffles()]

"""Random OpenCL C expressions of type uint, with no undefined or inexact operation."""

from dataclasses import dataclass

INPUT_WORDS = 8192

COMBINATIONS = [
    *(f"({{a}} {operator} {{b}})" for operator in "++--*^^&|"),
    "({a} << ({b} & 7))",
    "({a} >> ({b} & 31))",
    "(uint)((int){a} >> ({b} & 15))",
    "({a} / ({b} % 13 + 1))",
    "({a} % ({b} | 1))",
    "(({b} & 3) ? {a} / ({b} & 3) : 9u)",
    "(uint)((int)({a} & 1023) * -7 / ((int)({b} & 15) + 1))",
    "(uint)((int)({a} & 255) - (int)({b} & 511))",
    "(uint)(((ulong){a} * {b}) >> 19)",
    "(uint)((int){a} / (1 << {u} % 5))",
    "(uint)((int){a} % (int)({u} % 9 + 1))",
    "(uint)(char){a}",
    "(uint)(ushort)({a} + {b})",
    "(uint)((float)({a} & 255) * 0.5f + (float)({b} & 63))",
    "QUARTER({a})",
    "(uint)fmod((float)({a} >> 8), (float)({b} % 9 + 1))",
    "(uint)(log2((float)({a} & 3)) < -9)",
    "min({a}, {b})",
    "(uint)max((int){a}, (int){b})",
    "rotate({a}, {b})",
    "mul_hi({a}, {b})",
    "add_sat({a}, {b})",
    "popcount({a})",
    "clz({a})",
    "({c} ? {a} : {b})",
    "({c} ? {a} : {b})",
    "(uint){c}",
    "in[{a} % 8192]",
    "table[{a} % 7]",
    "(uint)((global const uchar*)in)[{a} & 1023]",
]
# Addresses that are, or only seem to be, consecutive across work-items.
VARYING_LOADS = [
    "in[gid]",
    "in[gid + ({u} & 63)]",
    "in[2 * gid + 1]",
    "in[4000 - gid]",
    "in[(uchar)(gid + 250)]",
    "in[300 + (char)(lid + 120)]",
    "in[(uint)gid + 0xfffffffdu < 5000 ? (uint)gid + 0xfffffffdu : 0]",
    "in[get_global_id(1) * 37 + get_global_id(0)]",
    "in[get_global_id(0) * 5 + get_global_id(2)]",
    "in[lid / 2]",
    *("in[gid >> 3]", "in[gid & ~7]", "in[gid & 15]", "in[4 * gid >> 1]"),
    *("in[gid / (int)n]", "in[gid % n]", "in[get_global_id(0) / size]"),
    *("in[min(gid + 1, (int)n)]", "in[max(gid - 3, 0)]", "in[gid == n ? 0 : gid + 1]"),
    "in[lid ^ 1]",
    "in[lid * ({u} & 3)]",
    "(gid > 2 ? in[gid - 3] : 1u)",
    "(gid < 0 ? in[n << 24] : 2u)",
    "((global const uint4*)in)[gid].z",
    "vload3(gid, in).y",
    "walk[{u} % 5]",
    "in[at % 8192]",
    "({c} ? in : in + 64)[gid]",
    "(uint)((global const short*)in)[gid]",
    "out[gid + total * ({u} % 4)]",
]
VARYING_READS = [
    "a[{a} % 5]",
    "a[{u} % 5]",
    "r.words[{a} % 3]",
    "*p",
    "(uint)(w >> ({a} & 31))",
    "as_uint(bytes)",
    "(uint)any(q > (uint4)({a}))",
    "shuffle(q, (uint2)({a}, 1)).x",
]
_TILE_BYTE = "(uint)((local uchar*)tile)[lid]"
UNIFORM = ["n", "u0", "u1", "group", "size", "(uint)get_group_id(0)", "(uint)get_num_groups(1)"]
VARYING = [
    *("v0", "v1", "v2", "v3") * 3,
    *("(uint)gid", "(uint)lid") * 2,
    *(f"(uint)get_{kind}_id({axis})" for kind in ("local", "global") for axis in range(3)),
    *("q.x", "q.w", "t.z", "(uint)s", "(uint)r.tag", "(uint)r.wide", "(uint)f"),
]


@dataclass(frozen=True)
class Scope:
    """What may be written at one place in a function."""

    leave: str  # the statement that returns
    has_tile: bool
    converged: bool = True  # every work-item of the group gets here, or none
    may_leave_alone: bool = False  # no barrier follows
    loop: str | None = None  # "converged" or "free"
    uniform_counters: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    label: str | None = None
    depth: int = 0


class Expressions:
    def __init__(self, random):
        self.random = random

    def value(self, scope, uniform=False, depth=2):
        """With `uniform`, all the work-items that evaluate it together get the same."""
        choice, roll = self.random.choice, self.random.random()
        uniform = uniform or self.random.random() < 0.15
        if depth == 0 or roll < 0.25:
            return self._leaf(scope, uniform)
        forms = COMBINATIONS
        if roll > 0.9 and scope.has_tile:
            forms = ["tile[{a} % size]", "tile[size]"]
            forms += [] if uniform else ["tile[lid]", "tile[size - 1 - lid]", _TILE_BYTE]
        elif roll > 0.65 and not uniform:
            forms = choice([VARYING_LOADS, VARYING_READS])
        return self.fill(choice(forms), scope, uniform, depth - 1)

    def condition(self, scope, uniform=False, depth=1):
        forms = ["({a} & 1)", "({a} % 3 == 0)", "({a} % 7 < {b} % 5)", "((int){a} < (int){b})"]
        if not uniform:
            forms += ["(lid < {u} % 20)", "(gid < n)", "(lid == {u} % 4)", "(gid >= {u} % 64)"]
            forms += ["(flag)"]
        if depth:
            forms += ["({c} && {d})", "({c} || {d})", "(!{c})"]
        return self.fill(self.random.choice(forms), scope, uniform, max(depth - 1, 0))

    def fill(self, form, scope, uniform=False, depth=2):
        """Puts values for {a}, {b} and {e}, a uniform one for {u}, conditions for {c} and {d}."""
        for hole in "abeucd":
            if f"{{{hole}}}" in form:
                make = self.condition if hole in "cd" else self.value
                form = form.replace(f"{{{hole}}}", make(scope, uniform or hole == "u", depth))
        return form

    def _leaf(self, scope, uniform):
        choice = self.random.choice
        if self.random.random() < 0.2:
            return f"{choice([0, 1, 2, 3, 7, 255, 2**31, self.random.getrandbits(32)])}u"
        names = UNIFORM + [f"(uint){name}" for name in scope.uniform_counters] * 3
        if not uniform:
            names = VARYING + [f"(uint){name}" for name in scope.counters] * 6
        return choice(names)

"""A seeded generator of kernels that have one right result.

Work-items write only their own words, except through commutative atomics, and local memory changes
only between two barriers of one statement. So removing statements keeps a kernel race-free, which
is what lets `campaign` shrink a failure.
"""

import itertools
import math
import random
from dataclasses import dataclass, field, replace

from compiler.differential.expressions import Expressions, Scope

HEADER = """\
typedef struct { char tag; uint words[3]; ulong wide; } Record;
constant uint table[7] = {3, 1, 4, 1, 5, 9, 2653589793u};
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define FLAT(id, extent) (id(0) + extent(0) * (id(1) + extent(1) * id(2)))
#define TURNED(id, extent) (id(2) + extent(2) * (id(1) + extent(1) * id(0)))
#define COUNT(extent) (extent(0) * extent(1) * extent(2))
#ifdef cl_khr_fp64
#define QUARTER(x) (uint)floor((double)(x) * 0.25)
#else
#define QUARTER(x) (uint)((x) / 4)
#endif
"""
PARAMETERS = "global const uint* in, global uint* out, global uint* sums, uint n"
DECLARATIONS = [
    "const int gid = FLAT(get_global_id, get_global_size);",
    "const int lid = FLAT(get_local_id, get_local_size);",
    "const uint group = FLAT(get_group_id, get_num_groups);",
    "const uint size = COUNT(get_local_size), total = COUNT(get_global_size);",
    "uint u0 = n + 1, u1 = group * 3;",
    "uint v0 = in[gid], v1 = lid, v2 = n, v3 = 5, hash = 0;",
    "uint a[5] = {1, 2, 3, n, gid};",
    "uint* p = &a[1];",
    "Record r = {3, {4, 5, lid}, 6};",
    "uint4 q = (uint4)(gid, 1, n, 7);",
    "uint3 t = (uint3)(2, lid, 4);",
    "uchar4 bytes = (uchar4)(9);",
    "ulong w = 0x123456789abcdefUL;",
    "short s = -3;",
    "float f = 2;",
    "bool flag = lid & 1;",
    "global const uint* walk = in + gid;",
    "size_t at = get_global_id(0);",
]
RESULTS = [
    *("v0", "v1", "v2", "v3", "u0", "u1", "a[0] + 3 * a[1] + 5 * a[2] + 7 * a[3] + 9 * a[4]"),
    *("r.tag + r.words[0] + 3 * r.words[1] + 5 * r.words[2] + (uint)r.wide", "s + (uint)f"),
    *("q.x + 3 * q.y + 5 * q.z + 7 * q.w", "t.x + 3 * t.y + 5 * t.z", "as_uint(bytes)"),
    "(uint)(w ^ w >> 32)",
]
ASSIGNMENTS = [
    *(f"v{i} {operator} {{a}};" for i in range(4) for operator in ("=", "+=", "^=")),
    *(f"v{i} = v{i} * 33 + {{a}};" for i in range(4)),
    *("v2 = {u};", "v3 += {u};", "v2++;", "v3 = v3 * 3 + 1;", "v1 += size;"),
    *("a[{a} % 5] = {b};", "a[{u} % 5] += {b};", "a[2] ^= {a};", "*p += {a};"),
    *("p = {c} ? &a[{a} % 5] : &r.words[1];", "r.words[{a} % 3] = {b};", "r.tag = {a} & 63;"),
    "{ Record copy = r; copy.wide += {a}; if ({c}) r = copy; }",
    *("q = q.yzwx + (uint4)({a});", "q.xz = (uint2)({a}, {b});", "q = q > q.wzyx ? q : q * 3;"),
    *("t = t.zxy ^ (uint3)({a}, 1, {b});", "bytes += convert_uchar4_sat(q >> {a});"),
    *("w = w * 6364136223846793005UL + {a};", "s = (short)({a} & 0x7fff) - 99;"),
    "f = fmin(f + (float)({a} & 15), 4096.0f);",
    *("out[gid + total * ({u} % 4)] += {a};", "out[gid + total * ({a} % 4)] = {b};"),
    *("out[4 * total + 4 * gid + {a} % 4] ^= {b};", "vstore4(q, total + gid, out);"),
    "((global uchar*)(out + 8 * total))[gid] = {a};",
    "((global ushort*)(out + 9 * total))[total - 1 - gid] += {a};",
    *("atomic_add(&sums[{a} % 4], {b});", "atomic_max(&sums[4], {a});", "atomic_inc(&sums[5]);"),
    *("if (lid == 0) sums[8 + group] += {a};", "if ({c}) sums[6] = n;"),
    "v2 += atomic_add(&out[gid + total * ({u} % 4)], v0);",
    "out[12 * total + TURNED(get_global_id, get_global_size)] += {a};",
    *("flag = {c};", "walk = in + gid + {u} % 9;", "walk = in + {a} % 99;", "at += {u} % 5;"),
    *("w /= {a} | 1;", "w += (long)w % (long)({a} % 99 + 2);"),
    # The inner loops of everyday kernels.
    "for (global const uint* g = in + gid; g < in + 900; g += total + 97) v0 += *g;",
    "for (size_t k = get_global_id(0); k < n + 99; k += get_global_size(0) + 9) v1 += in[k];",
    "for (uint k = in[gid] % 50, end = k + {a} % 9; k < end; k++) v2 += in[in[k] % 8192];",
    "for (int k = 0; k < n % 7; k++)"
    " v3 += in[get_global_id(1) * n + k] * in[k * n + get_global_id(0)];",
    "{ uint big[40]; for (int k = 0; k < 40; k++) big[k] = k * v1; v0 += big[{a} % 40]; }",
    "{ uint2 pairs[6] = {0}; pairs[{a} % 6] = q.xy; q.zw += pairs[{b} % 6]; }",
    "{ ushort bins[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}; bins[{a} % 9]++; v1 += bins[{b} % 9]; }",
    *("q += ((global const uint4*)in)[{a} % 999];", "q ^= vload4(gid * 3 % 999, in + 1);"),
    "bytes ^= ((global const uchar4*)in)[clamp(gid - 2, 0, (int)n)];",
]
# The tile has a word for each work-item, and one more.
EXCHANGES = [
    "SYNC;",
    "{ uint x = {a}; SYNC; tile[lid] = x; SYNC; }",
    "{ uint x = {a}, y = {u}; SYNC; tile[(lid + y % 64) % size] += x; SYNC; }",
    "{ uint x = {a}; bool y = {c}; SYNC; if (y) tile[size - 1 - lid] = x; SYNC; }",
    "{ uint x = {a}, y = {u}; SYNC; if (lid == y % size) tile[size] = x; SYNC; }",
    "{ uint x = {a}, y = {b}; SYNC; atomic_add(&tile[y % size], x); SYNC; }",
    "{ SYNC; for (uint d = 32; d; d >>= 2) { if (lid < d && lid + d < size)"
    " tile[lid] += tile[lid + d]; SYNC; } }",
    "for (int d = 1; d < size; d *= 4) { uint x = lid >= d ? tile[lid - d] : 0;"
    " SYNC; tile[lid] += x; SYNC; }",
    "{ global uint* g = out + 10 * total + group * size; g[lid] = {a};"
    " barrier(CLK_GLOBAL_MEM_FENCE); v1 += g[(lid + 1) % size]; barrier(CLK_GLOBAL_MEM_FENCE); }",
]
# A kernel that never asks about its group lets the compiler run several groups as one.
BLINDFOLD = {
    "get_local_id": "get_global_id",
    "get_local_size": "get_global_size",
    "get_group_id": "get_global_offset",
    "get_num_groups": "get_global_size",
}
OUTPUT_WORDS = 13  # for each work-item
BLOCKS = [
    *[(n,) for n in (1, 2, 3, 7, 8, 13, 16, 17, 31, 32, 33, 48, 64, 67, 100, 128)],
    *[(1, 5), (2, 2), (3, 7), (4, 8), (8, 8), (16, 4), (17, 3), (33, 2)],
    *[(1, 1, 4), (2, 3, 5), (4, 4, 4), (9, 2, 2), (16, 2, 3)],
]


@dataclass(eq=False)
class Statement:
    """A line, or a block between `head` and `tail`."""

    head: str
    body: list["Statement"] = field(default_factory=list)
    tail: str = ""
    removable: bool = True

    def lines(self, indent=""):
        yield indent + self.head
        for statement in self.body:
            yield from statement.lines(indent + "    ")
        if self.tail:
            yield indent + self.tail


@dataclass
class Kernel:
    name: str
    functions: list[Statement]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    tile_words: int  # for a `local` parameter; 0 if it has none

    @property
    def text(self):
        return "".join(f"{line}\n" for function in self.functions for line in function.lines())


def generate(seed):
    return _Generator(seed).kernel()


class _Generator:
    def __init__(self, seed):
        self.name = f"k{seed}"
        self.random = random.Random(seed)
        self.expressions = Expressions(self.random)
        self.fill = self.expressions.fill
        self.numbers = itertools.count()
        self.has_tile = self.random.random() < 0.6
        self.helpers = []  # (name, whether it has barriers)
        self.budget = 0

    def kernel(self):
        block = self.random.choice(BLOCKS)
        grid = tuple(self.random.randint(1, 3 if len(block) < 3 else 2) for _ in block)
        functions = [self.helper() for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        scope = Scope("{ out[11 * total + gid] = v0 ^ v1 ^ v2 ^ v3; return; }", self.has_tile)
        parameters, words = f"{PARAMETERS}, Record given", math.prod(block) + 1
        setup = ["v3 += given.tag + given.words[gid % 3] + (uint)given.wide;"]
        tile_is_parameter = self.has_tile and self.random.random() < 0.3
        if tile_is_parameter:
            parameters += ", local uint* tile"
        elif self.has_tile:
            setup.append(f"local uint tile[{words}];")
        if self.has_tile:
            setup.append("tile[lid] = in[gid + 9]; if (lid == 0) tile[size] = n; SYNC;")
        body = self.function_body(scope, setup, self.random.randint(6, 28))
        body.append(Statement("out[11 * total + gid] = hash;"))
        functions.append(Statement(f"kernel void {self.name}({parameters}) {{", body, "}", False))
        if not self.has_tile and self.random.random() < 0.5:
            head = "\n".join(f"#define {old} {new}" for old, new in BLINDFOLD.items())
            tail = "\n".join(f"#undef {old}" for old in BLINDFOLD)
            functions = [Statement(head, functions, tail, False)]
        return Kernel(self.name, functions, grid, block, words * tile_is_parameter)

    def helper(self):
        name = f"{self.name}_helper{len(self.helpers)}"
        barriers = self.has_tile and self.random.random() < 0.5
        scope = Scope("return v0 + v2;", self.has_tile, converged=barriers)
        body = self.function_body(scope, ["v1 += x; v3 ^= *io;"], self.random.randint(2, 7))
        body += [Statement("*io += v1;"), Statement("return hash;", removable=False)]
        tile = ", local uint* tile" if self.has_tile else ""
        self.helpers.append((name, barriers))
        return Statement(f"uint {name}({PARAMETERS}, uint x, uint* io{tile}) {{", body, "}")

    def function_body(self, scope, setup, budget):
        body = [*map(Statement, DECLARATIONS), *(Statement(s, removable=False) for s in setup)]
        self.budget = budget
        while scope.converged and self.budget > (budget / 4 if self.has_tile else budget * 0.8):
            body.append(self.statement(scope))
        while self.budget > 0:
            body.append(self.statement(replace(scope, converged=False, may_leave_alone=True)))
        kept = [*RESULTS[:4], *self.random.sample(RESULTS[4:], self.random.randint(2, 9))]
        return body + [Statement(f"hash = hash * 31 + {result};") for result in kept]

    def block(self, scope):
        scope = replace(scope, depth=scope.depth + 1)
        return [self.statement(scope) for _ in range(self.random.randint(1, 3))]

    def statement(self, scope):
        self.budget -= 1
        nest = self.budget > 0 and scope.depth < 4
        weights = {
            self.assignment: 8,
            self.uniform_assignment: 1 * scope.converged,
            self.exchange: 4 * (scope.converged and scope.has_tile),
            self.call: 1.5 * (len(scope.counters) < 3),
            self.jump: 3 if scope.loop else 0.7,
            self.branch: 4 * nest,
            self.switch: 1 * nest,
            self.loop: 4 * (nest and len(scope.counters) < 3),
            self.labelled: 0.4 * nest,
        }
        return self.random.choices(list(weights), list(weights.values()))[0](scope)

    def assignment(self, scope):
        return Statement(self.fill(self.random.choice(ASSIGNMENTS), scope))

    def uniform_assignment(self, scope):
        return Statement(self.fill(self.random.choice(["u0 += {u};", "u1 = {u};"]), scope))

    def exchange(self, scope):
        return Statement(self.fill(self.random.choice(EXCHANGES), scope))

    def call(self, scope):
        names = [name for name, barriers in self.helpers if scope.converged or not barriers]
        if not names:
            return self.assignment(scope)
        choice = self.random.choice
        arguments = f"in, out, sums, n, {{a}}, {choice(['&v3', 'p', '&a[4]'])}"
        call = f"v{choice('012')} += {choice(names)}({arguments}{', tile' * self.has_tile});"
        return Statement(self.fill(call, scope))

    def jump(self, scope):
        """Work-items may part ways only where no barrier lies ahead of those that stay."""
        jumps = []
        if scope.loop == "free":
            jumps += [("break;", False), ("continue;", False)] * 2
        elif scope.loop and scope.converged:
            jumps += [("break;", True), ("continue;", True)] * 2
        if scope.label:
            jumps += [(f"goto {scope.label};", False)] * 2
        if scope.may_leave_alone or scope.converged:
            jumps.append((scope.leave, not scope.may_leave_alone))
        if not jumps:
            return self.assignment(scope)
        jump, uniform = self.random.choice(jumps)
        condition = self.expressions.condition(scope, uniform or self.random.random() < 0.25)
        if jump == scope.leave:  # rarely, or little of the kernel would run
            condition += self.fill(" && {a} % 3 == 1", scope, uniform, 1)
        return Statement(f"if ({condition}) {jump}")

    def split(self, scope):
        """Chooses whether a construct is uniform, and gives the scope inside it."""
        uniform = self.random.random() < (0.6 if scope.converged else 0.35)
        return uniform, replace(scope, converged=scope.converged and uniform)

    def branch(self, scope):
        uniform, inner = self.split(scope)
        body = self.block(inner)
        if self.random.random() < 0.5:
            body += [Statement("} else {"), *self.block(inner)]
        return Statement(f"if ({self.expressions.condition(scope, uniform)}) {{", body, "}")

    def switch(self, scope):
        uniform, inner = self.split(scope)
        labels = [f"case {n}:;" for n in self.random.sample(range(5), self.random.randint(1, 3))]
        labels.insert(self.random.randint(0, len(labels)), "default:;")
        body = []
        for label in labels:
            body += [Statement(label, removable=False), *self.block(inner)]
            body += [Statement("break;")] * (self.random.random() < 0.7)
        return Statement(f"switch ({self.expressions.value(scope, uniform)} % 5) {{", body, "}")

    def loop(self, scope):
        uniform, inner = self.split(scope)
        converged = inner.converged and self.random.random() < 0.75
        i = f"i{next(self.numbers)}"
        forms = [
            ("for (int # = 0; # < 3; #++) {", "}"),
            ("for (int # = 0, end = {a} % 6; # < end; #++) {", "}"),
            ("for (int # = {a} % 9; # > 0; # -= 2) {", "}"),
            ("for (uint # = {a} % 40; #; # >>= 1) {", "}"),
            ("for (uint # = 0; # < 5 && {c}; #++) {", "}"),
            ("{ uint # = 0; do {", "} while (++# < 4 && {c}); v2 += #; }"),
            ("{ uint # = {a} % 4; while (#++ < n % 7) {", "} v3 ^= #; }"),
        ]
        if not uniform:
            forms.append(("for (int # = lid; # < n % 16 + size; # += size + 2) {", "}"))
        head, tail = (
            self.fill(part, scope, uniform, 1).replace("#", i) for part in self.random.choice(forms)
        )
        inner = replace(
            inner,
            converged=converged,
            loop="converged" if converged else "free",
            counters=(*scope.counters, i),
            uniform_counters=scope.uniform_counters + (i,) * uniform,
        )
        return Statement(head, self.block(inner), tail)

    def labelled(self, scope):
        label = f"done{next(self.numbers)}"
        inner = replace(scope, converged=False, label=label)
        return Statement("{", [self.loop(inner), *self.block(inner)], f"{label}:; }}")

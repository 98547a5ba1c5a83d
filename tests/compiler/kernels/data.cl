#include "common.h"

typedef struct { float3 position; uchar kind; long id; short near[3]; } Atom;
typedef struct __attribute__((packed)) { char tag; uint value; ushort rest; } Packed;
typedef struct { global const uint* words; uint* scratch; int count; } View;
typedef union { float real; uint bits; uchar bytes[4]; struct { short low, high; } halves; } Word;
typedef struct { uint m[3][3]; } Matrix;

constant Atom ATOMS[] = {{(float3)(1, 2, 3), 4, -5, {6, 7, 8}}, {.id = 1L << 40}, {.near[1] = 9}};
constant char TEXT[] = "a \"quoted\" @name, %x; asm } addrspace(3) \\ \n";
constant uint PRIMES[100] = {2, 3, 5, 7, 11};
constant uint* constant ROWS[] = {PRIMES + 1, &PRIMES[3]};
constant uint4 MASKS[2] = {(uint4)(1, 2, 4, 8), (uint4)(255)};
constant Word ONE = {.bytes = {0, 0, 128, 63}};

Atom moved(Atom atom, float3 by) {
    atom.position += by;
    atom.near[atom.kind % 3] += atom.id;
    return atom;
}

__attribute__((noinline)) Matrix product(Matrix a, const Matrix* b) {
    Matrix c = {0};
    for (int i = 0; i < 27; i++) c.m[i / 9][i % 3] += a.m[i / 9][i / 3 % 3] * b->m[i / 3 % 3][i % 3];
    a.m[0][0] = 0;
    return c;
}

__attribute__((noinline)) uint folded(View view) {
    for (int i = 0; i < view.count; i++) view.scratch[i & 3] += view.words[i];
    return view.scratch[view.count & 3];
}

__attribute__((noinline)) float4 turned(float4 v, char by) { return v.yzwx + by; }
__attribute__((overloadable)) static inline uint twice(uint x) { return 2 * x; }
__attribute__((overloadable)) static inline uint2 twice(uint2 x) { return x + x.yx; }
inline uint only_inline(uint x) { return x * x + 1; }

TEST(structs_by_value) {
    Atom atoms[2] = {ATOMS[IN(0) % 3], ATOMS[0]};
    atoms[1].kind = IN(1);
    Atom a = moved(atoms[IN(2) & 1], (float3)(IN(3) & 15));
    OUT(0) = a.position.x + a.position.z, OUT(1) = a.id >> 20, OUT(2) = a.near[IN(4) % 3];
    OUT(3) = sizeof a + sizeof(Packed) * 100;
}

TEST(calls_that_stay) {
    Matrix m = *(global const Matrix*)(in + ID), n = m;
    if (IN(0) & 1) n = product(m, &n);
    uint scratch[4] = {0};
    OUT(0) = n.m[IN(1) % 3][2] + m.m[0][0], OUT(1) = folded((View){in + ID, scratch, IN(2) % 9});
    OUT(2) = turned(convert_float4(vload4(ID, in) & 255), IN(3) & 63).z;
    OUT(3) = twice(IN(4)) + twice((uint2)(1, IN(5))).x + only_inline(IN(6));
}

TEST(structs_in_memory) {
    Packed p = ((global const Packed*)in)[ID];
    p.value += p.tag;
    *(global Packed*)((global char*)&OUT(0) + 1) = p;
    typedef struct { uint a, b, c; } Three;
    Three t = ((global const Three*)in)[ID], u = ((global const Three*)in)[IN(0) % 1000];
    *(global Three*)&OUT(4) = t.a > u.a ? t : u;
}

TEST(constants) {
    constant char* word = IN(0) & 1 ? "left" : "right";
    constant short steps[] = {-1, 0, 1};
    const uint private_table[] = {9, 8, 7, 6, 5, 4, 3, 2, 1};
    OUT(0) = TEXT[IN(1) % sizeof TEXT], OUT(1) = ROWS[IN(2) & 1][IN(3) & 3], OUT(2) = word[ID & 3];
    OUT(3) = MASKS[IN(4) & 1].z + steps[ID % 3], OUT(4) = private_table[IN(5) % 9];
    OUT(5) = ONE.real + ONE.bytes[ID & 3], OUT(6) = &PRIMES[IN(6) & 7] - ROWS[0];
}

constant int3 STEPS[] = {(int3)(1, 2, 3), (int3)(4), (int3)(5, 6, 7)};
constant Packed RECORDS[] = {{1, 2, 3}, {4, 5, 6}};
constant struct { constant char* name; char3 v[2]; } NAMED[] = {{"a"}, {"b", {(char3)(1), (char3)(2)}}};

TEST(padded_constants) {
    const float3 corners[] = {(float3)(8, 9, 10), (float3)(11, 12, 13)};
    OUT(0) = STEPS[ID % 3].z, OUT(1) = corners[ID & 1].x, OUT(2) = RECORDS[ID & 1].rest;
    OUT(3) = *NAMED[ID & 1].name + NAMED[ID & 1].v[IN(0) & 1].y;
}

TEST(punning) {
    Word w = {.bits = IN(0)};
    w.bytes[IN(1) & 3] ^= 0x55;
    OUT(0) = w.halves.high, OUT(1) = w.bits;
    float f = IN(2) & 1023;
    OUT(2) = *(uint*)&f;
    uint4 v = vload4(ID, in);
    ((uint*)&v)[IN(3) & 3] = 7;
    OUT(3) = v.x + v.w + ((ushort*)&v)[IN(4) & 7];
    ((global uchar*)&OUT(4))[IN(5) & 3] = ((global const uchar*)in)[ID];
    OUT(5) = *(global const uint*)((size_t)in + 4 * ID);
    *(global ulong*)&OUT(6) = as_ulong(as_uchar8(((global const double*)in)[ID]).s70615243);
}

TEST(vectors) {
    uint16 v = vload16(0, in + ID);
    v.even += v.odd.s76543210;
    v.lo.hi.xz = v.sfa;
    int3 three = as_int4(v.s0123).xyz >> 3;
    three = three < 0 && three.yzx > 5 ? -three : ~three;
    long2 wide = convert_long2(three.xy) * three.z;
    char8 small = convert_char8(v.hi) / (char)3;
    vstore3(as_uint3(three), 0, &OUT(0));
    OUT(3) = any(small > (char)40) + 2 * all(!wide), OUT(4) = wide.y >> 17;
    OUT(5) = shuffle(v, (uint2)(IN(0), 3)).x, OUT(6) = as_uint(small.odd), OUT(7) = v.s4 + v.s6;
}

TEST(private_sort) {
    uint keys[12], count = IN(0) % 12 + 1;
    for (int i = 0; i < count; i++) {
        int at = i;
        for (; at > 0 && keys[at - 1] > IN(i); at--) keys[at] = keys[at - 1];
        keys[at] = IN(i);
    }
    uint stack[16], *top = stack, visited = 0;
    for (*top++ = 1; top != stack;) {
        uint node = *--top;
        visited = visited * 31 + node;
        if (node < 32 && keys[node % count] & 64) *top++ = 2 * node, *top++ = 2 * node + 1;
    }
    OUT(0) = keys[count / 2], OUT(1) = visited;
}

TEST(private_arrays_of_every_element) {
    bool seen[9] = {false};
    uchar bytes[11] = {1, 2, 3};
    float3 points[4];
    double grid[3][4] = {{1}, {2, 3}};
    uint a[4] = {0}, b[4] = {1, 1, 1, 1}, *either = IN(0) & 1 ? a : b;
    global const uint* rows[3] = {in, in + 7, in + ID};
    for (int i = 0; i < 4; i++) points[i] = (float3)(i, IN(i) & 7, 2);
    for (int i = 0; i < (IN(1) & 7); i++) {
        seen[IN(i) % 9] = true, bytes[IN(i) % 11] += i, either[i & 3] += i;
        points[IN(i) & 3].y += 1, grid[i % 3][IN(i) & 3] += 0.5;
    }
    OUT(0) = seen[ID % 9], OUT(1) = bytes[ID % 11], OUT(2) = points[ID & 3].y + points[1].z;
    OUT(3) = 2 * grid[ID % 3][1], OUT(4) = a[ID & 3] + 9 * b[1], OUT(5) = rows[IN(2) % 3][5];
}

TEST(shifted_and_cleared) {
    uint window[20];
    for (int i = 0; i < 20; i++) window[i] = in[ID + i];
    for (int round = 0; round < (IN(0) & 3); round++)
        for (int i = 0; i < 19; i++) window[i] = window[i + 1];
    for (int i = 0; i < IN(1) % 20; i++) window[i] = 0;
    for (int i = 0; i < IN(2) % 8; i++) OUT(i) = window[2 * i];
}

kernel __attribute__((vec_type_hint(uint4), work_group_size_hint(64, 1, 1)))
void called(global uint* out, global const uint* in) {
    OUT(0) += IN(0) + get_work_dim() + get_local_size(IN(1) & 1) + get_global_id(IN(2) % 3);
}

TEST(calls_a_kernel) {
    uint aligned[3] __attribute__((aligned(64))) = {1, 2, 3};
    volatile uint kept = 5;
#pragma unroll 2
    for (int i = 0; i < kept; i++) called(out, in);
    OUT(1) = (size_t)aligned % 64 + aligned[ID % 3], OUT(2) = ({ uint x = IN(3); x * x; });
}

/* Names that the C library, LLVM or PTX use too. */
uint memcpy(uint x) { return x + 1; }
float expf(float x) { return x + 2; }
uint WARP_SZ(uint label) { uint ptr = label, i32 = ptr; return i32 * 3; }
TEST(free) { OUT(0) = memcpy(IN(0)) + (uint)expf(ID) + WARP_SZ(IN(1)); }
TEST(vprintf) { OUT(0) = 1; }
TEST(_) { uint größe = IN(0); OUT(0) = größe; }

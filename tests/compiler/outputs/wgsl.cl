kernel void wide(global ulong* out, global const ulong2* in) {
    ulong a = in[get_global_id(0)].x, b = in[get_global_id(0)].y;
    long c = a, d = b;
    ulong16 all = (ulong16)(
        a + b, a - b, a * b, a / b, a % b, c / d, c % d, a << b, a >> b, c >> b, a / 10, c % -7,
        (a < b) + 2 * (c <= d) + 4 * (a == b), as_uint((float)a) + (ulong)as_uint((float)c) * 3,
        (ulong)(float)(a >> 1) + (long)(float)(c / 2), rotate(a, b) + clz(a) + mul_hi(c, d));
    vstore16(all, get_global_id(0), out);
}

kernel void narrow(global short* out, global const short* in) {
    short a = in[2 * get_global_id(0)], b = in[2 * get_global_id(0) + 1] | 2;
    char2 c = as_char2(a), d = as_char2(b) | (char2)4;
    global short* row = out + 9 * get_global_id(0);
    vstore8((short8)(a * b, a / b, a % b, (ushort)a / (ushort)b, a >> (b & 15), add_sat(a, b),
                     as_short(c % d), as_short(c >> d)), 0, row);
    row[8] = as_short(c < d) + (float)c.x;
}

kernel void infinite(global int* out, int n) {
    int size = get_local_size(0), a = n, b = n, c = n;
    if (get_group_id(0) < n) {
        a = log2((float)(size & 3)) < -9;
        b = 1 / (float)get_local_id(1) + n > 99;
        c = (size & 1 ? n : INFINITY) - n > 99;
    }
    vstore3((int3)(a, b, c), get_global_id(0), out);
}

kernel void mark_bytes(global uchar* out) { out[get_global_id(0)] = get_global_id(0) % 255 + 1; }

kernel void tally(global float* sums, global int* signed_extremes) {
    int i = get_global_id(0);
    volatile global uint* sum = (global uint*)sums + i % 3;
    for (uint seen = *sum, found; (found = atomic_cmpxchg(sum, seen, as_uint(as_float(seen) + 0.5f))) != seen;)
        seen = found;
    atomic_min(signed_extremes, i - 400);
    atomic_max(signed_extremes + 1, i - 400);
}

kernel void either(global int* out, global int* first, global int* second) {
    int i = get_global_id(0), even[3] = {1, 2, 3}, odd[3] = {4, 5, 6};
    global int* choices[] = {first, second, 0};
    global int* from = choices[first[i] % 3];
    int* own = i & 1 ? odd : even;
    own[i % 3] += from ? from[i]++ : -1;
    out[i] = 100 * even[i % 3] + odd[i % 3];
}

kernel void backwards(global int* out, global const int* in, int n) {
    *out = 0;
    for (global const int* p = in + n - 1; p >= in; p--) *out = 2 * *out + *p;
}

kernel void aliased(global int* facts, global uint* words, global uchar* bytes) {
    words[0] |= 0x10000 * (words[0] ? 0x104 : 1);
    bytes[0] = 5;
    facts[0] = words[0];
    facts[1] = bytes - (global uchar*)words;
    facts[2] = bytes == (global uchar*)words;
}

kernel void word_within(global uchar* bytes, int header) {
    ((global uint*)(bytes + header))[get_global_id(0)] += 0x01020304;
}

typedef struct { char tag; short steps[5]; long last; } Record;

kernel void by_value(global int* out, Record given, char2 pair) {
    int i = get_global_id(0);
    given.steps[i % 5] += pair.y;
    out[i] = given.tag * given.steps[i / 2] + given.last + pair.x;
}

kernel void copies(global uchar* data, int n) {
    int i = get_global_id(0);
    global uchar* row = data + 400 * i;
    uint kept[80] = {0};
    if (i < 2) __builtin_memmove(row + 3 * i, row + 2, n);
    else if (i < 4) __builtin_memset(row + i, row[0], n);
    else __builtin_memcpy(kept, row, 300);
    row[399] = kept[row[398] % 80];
}

kernel void ids(global ulong* out) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out[y * get_global_size(0) + x] = get_global_id(0) + get_global_id(1);
}

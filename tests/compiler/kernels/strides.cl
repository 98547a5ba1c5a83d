/* Kernels whose strides are known only at run time. `from` and `to` are the places of element
   (0, 0) in each array, and `s` holds the strides along x and y, of the input and then the output. */

#define ARRAYS(T) global T* out, global const T* in, int to, int from, int w, int h
#define IDS(T) T x = get_global_id(0), y = get_global_id(1); in += from, out += to;
#define INSIDE if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
#define WITHIN if (x >= w || y >= h) return;
#define AT(i, j) in[(i) * sx + (j) * sy]
#define RESULT out[x * tx + y * ty]
#define CROSS(A) A(x, y) + 2 * A(x - 1, y) + 3 * A(x + 1, y) + 4 * A(x, y - 1) + 5 * A(x, y + 1)
#define CLAMPED(i, j) AT(clamp(i, 0, w - 1), clamp(j, 0, h - 1))
#define STRIDES(S) S sx, S sy, S tx, S ty
#define UNPACK(a, b, c, d) int sx = a, sy = b, tx = c, ty = d;

#define INNER(name, T, Id, S)                      \
    kernel void inner_##name(ARRAYS(T), STRIDES(S)) { \
        IDS(Id) INSIDE RESULT = CROSS(AT);         \
    }
INNER(int, int, int, int)
INNER(long, int, int, long)
INNER(ids, int, size_t, int)
INNER(char, uchar, int, int)
INNER(wide, long, uint, ulong)

/* With unsigned strides, a step backwards is a sum that wraps. */
kernel void inner_uint(ARRAYS(int), STRIDES(uint)) {
    uint x = get_global_id(0), y = get_global_id(1);
#define FROM(i, j) in[from + (i) * sx + (j) * sy]
    INSIDE out[to + x * tx + y * ty] = CROSS(FROM);
}

typedef struct { int sx, sy, tx, ty; } Strides;

kernel void inner_struct(ARRAYS(int), Strides s) {
    IDS(int) INSIDE UNPACK(s.sx, s.sy, s.tx, s.ty) RESULT = CROSS(AT);
}

kernel void inner_vector(ARRAYS(int), int4 s) {
    IDS(int) INSIDE
#define DOT(p, q) (((p) * (q)).x + ((p) * (q)).y)
#define BY_VECTOR(i, j) in[DOT((int2)(i, j), s.xy)]
    out[DOT((int2)(x, y), s.zw)] = CROSS(BY_VECTOR);
}

kernel void inner_table(ARRAYS(int), constant int* s) {
    IDS(int) INSIDE UNPACK(s[0], s[1], s[2], s[3]) RESULT = CROSS(AT);
}

kernel void inner_bytes(ARRAYS(int), STRIDES(long)) {
    IDS(int) INSIDE
#define BYTES(i, j) *(global const int*)((global const char*)in + (i) * sx + (j) * sy)
    out[(x * tx + y * ty) / 4] = CROSS(BYTES);
}

kernel void edges_clamped(ARRAYS(int), global const int* s) {
    IDS(int) WITHIN UNPACK(s[0], s[1], s[2], s[3]) RESULT = CROSS(CLAMPED);
}

kernel void edges_chosen(ARRAYS(int), STRIDES(int)) {
    IDS(int) WITHIN
    int i = x * sx + y * sy;
    RESULT = in[i] + 2 * in[x > 0 ? i - sx : i] + 3 * in[x < w - 1 ? i + sx : i] +
             4 * in[y > 0 ? i - sy : i] + 5 * in[y < h - 1 ? i + sy : i];
}

/* For blocks of 16 x 4. */
kernel void edges_tiled(ARRAYS(int), STRIDES(int)) {
    local int tile[6][18];
    IDS(int)
    int u = get_local_id(0) + 1, v = get_local_id(1) + 1;
    tile[v][u] = CLAMPED(x, y);
    if (u == 1) tile[v][0] = CLAMPED(x - 1, y), tile[v][17] = CLAMPED(x + 16, y);
    if (v == 1) tile[0][u] = CLAMPED(x, y - 1), tile[5][u] = CLAMPED(x, y + 4);
    barrier(CLK_LOCAL_MEM_FENCE);
#define TILE(i, j) tile[v + j - y][u + i - x]
    WITHIN RESULT = CROSS(TILE);
}

/* Sums the 5 x 5 neighbours of each odd element, with a pointer that walks along each row. */
kernel void window(ARRAYS(int), STRIDES(int), int radius) {
    IDS(int)
    if (x < radius || y < radius || x >= w - radius || y >= h - radius || !(AT(x, y) & 1)) return;
    int sum = 0;
    for (int j = -radius; j <= radius; j++) {
        global const int* next = &AT(x - radius, y + j);
        for (int i = -radius; i <= radius; i++, next += sx) sum += *next;
    }
    RESULT = sum;
}

/* Swaps the halves of each pair, for one index that is split into two. */
kernel void unravelled(ARRAYS(int2), STRIDES(int)) {
    in += from, out += to;
    for (int i = get_global_id(0); i < w * h; i += get_global_size(0)) {
        int x = i % w, y = i / w;
        RESULT = AT(x, y).yx;
    }
}

kernel void volume(global int* out, global const int* in, int4 from, int4 to) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int i = from.w + x * from.x + y * from.y + z * from.z;
    out[to.w + x * to.x + y * to.y + z * to.z] = in[i] - in[i + from.x + from.y + from.z];
}

/* As in BLAS, where a negative increment starts at the far end. */
kernel void axpy(int n, float a, global const float* x, int incx, global float* y, int incy) {
    int i = get_global_id(0);
    if (incx < 0) x += (1 - n) * incx;
    if (incy < 0) y += (1 - n) * incy;
    if (i < n) y[i * incy] += a * x[i * incx];
}

/* Reads at indices that wrap or round. Each is used only if it is below `limit`. */
kernel void wrapped(global uchar* out, global const uchar* in, uint start, uint step, ulong limit) {
    uint x = get_global_id(0), i = start + x * step;
    ulong far = start + get_global_id(0) * (long)(int)step;
    ulong places[] = {i, (int)i + 0x80000000L, (short)i + 0x8000, i >> 2, (int)i / 4 + 0x20000000,
                      far & 0xfffffffc, (int)far + 0x80000000L};
#pragma unroll
    for (int k = 0; k < 7; k++)
        if (places[k] < limit) out[7 * x + k] = in[places[k]];
}

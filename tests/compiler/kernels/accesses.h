/* Kernels in both languages. The name of each starts with the tile that it should get on a GPU. */

#ifdef __OPENCL_VERSION__
#define KERNEL kernel
#define HELPER
#define GLOBAL global
#define TID(a, n) get_local_id(n)
#define GROUP(a, n) get_group_id(n)
#define SIDE(a, n) get_local_size(n)
#define GROUPS(a, n) get_num_groups(n)
#define ID(a, n) get_global_id(n)
#define NEIGHBOUR(v) sub_group_broadcast(v, 0)
#else
#define KERNEL __global__
#define HELPER __device__
#define GLOBAL
#define TID(a, n) threadIdx.a
#define GROUP(a, n) blockIdx.a
#define SIDE(a, n) blockDim.a
#define GROUPS(a, n) gridDim.a
#define ID(a, n) (blockIdx.a * blockDim.a + threadIdx.a)
#define NEIGHBOUR(v) __shfl_sync(~0u, v, 0)
#endif
#define PLAIN(name) KERNEL void name(GLOBAL int* out, GLOBAL const int* in, int w, int h)
#define K(name, ...) PLAIN(name) { int x = ID(x, 0), y = ID(y, 1); __VA_ARGS__; }

typedef struct { int column, row; } Place;
HELPER int at(int column, int row, int w) { return row * w + column; }
HELPER __attribute__((noinline)) int own_row(void) { return TID(y, 1); }

K(rows_copy, out[y * w + x] = in[y * w + x])
K(rows_with_a_value_for_each_row, out[y * w + x] = in[y * w + x] + in[y])
K(rows_with_a_table, out[y * w + x] = in[y * w + x] + in[x % 2 * 2 + y % 2] + in[(x & 7) * 64 + (y & 7)])
K(rows_channels, out[3 * (y * 1024 + x)] = in[3 * (y * 1024 + x) + 1])
K(rows_colours, int i = 3 * (ID(z, 2) * w + y) + x; out[i] = in[i])
K(rows_first_apart, out[y * w + x] = ID(x, 0) == 0 ? 0 : in[y * w + x])
K(both_transpose, if (x < w && y < h) out[x * h + y] = in[y * w + x])
K(both_constant_sides, out[(x << 10) + y] = in[y * 1000 + x])
K(both_helper, out[at(y, x, h)] = in[at(x, y, w)])
K(both_clamped, if (x >= w) x = w - 1; out[x * h + min(y, h - 1)] = in[y * w + x])
K(both_struct, Place p; p.column = x; p.row = y; out[p.column * h + p.row] = in[y * w + x])
K(both_grid_stride, for (int i = y; i < h; i += GROUPS(y, 1) * SIDE(y, 1)) out[x * h + i] = in[i * w + x])
K(both_reading, out[y * w + x] = in[x * h + y])
K(columns_copy, GLOBAL int* column = out + x * h; column[y] = in[x * h + y])
K(deep_swap, int z = ID(z, 2); out[(x * h + y) * w + z] = in[(z * h + y) * w + x])
#define SUM(term) int sum = 0; for (int k = 0; k < w; k++) sum += term
K(rows_product, SUM(in[y * w + k] * in[k * h + x]); out[y * w + x] = sum)
K(rows_filter, int first = max(y * h - 4, 0); SUM(in[first + k] * in[(y * h - first - k) * w + x]); out[y * w + x] = sum)
K(rows_product_stored_across, SUM(in[y * w + k] * in[k * h + x]); out[x * h + y] = sum)
K(columns_product, SUM(in[x * w + k] * in[k * h + y]); out[x * h + y] = sum)
K(rows_unknown_strides, out[x * w + y * h] = in[x * w + y * h] + in[x * h])
PLAIN(both_named_parts) {
    int tx = TID(x, 0), ty = TID(y, 1), bx = GROUP(x, 0), by = GROUP(y, 1);
    int left = SIDE(x, 0) * bx, top = by * SIDE(y, 1);
    out[(tx + left) * h + top + ty] = in[(top + ty) * w + left + tx];
}

/* Each of these can tell which block it has. */
PLAIN(none_group_as_row) { out[ID(x, 0) * h + GROUP(y, 1)] = 1; }
PLAIN(none_row_in_local_id) { out[ID(x, 0) * h + GROUP(y, 1) + TID(y, 1)] = 1; }
PLAIN(none_assumed_side) { out[(GROUP(x, 0) * 256 + TID(x, 0)) * h + ID(y, 1)] = 1; }
PLAIN(none_mixed_axes) { out[(GROUP(x, 0) * SIDE(y, 1) + TID(x, 0)) * h + ID(y, 1)] = 1; }
K(none_first_of_group, if (TID(x, 0) == 0) out[x * h + y] = 1)
K(none_stored_side, out[x * h + y] = SIDE(x, 0))
K(none_as_float, out[x * h + y] = 0.5f * GROUP(x, 0))
K(none_group_count, out[x * GROUPS(y, 1) + y] = 1)
K(none_narrowed, out[((unsigned char)TID(x, 0) + GROUP(x, 0) * SIDE(x, 0)) * h + y] = 1)
K(none_in_helper, out[x * h + y] = own_row())
K(none_neighbour, out[x * h + y] = NEIGHBOUR(in[y * w + x]))
K(none_times_counter, for (int k = 0; k < w; k++) out[x * h + y + k * TID(x, 0)] = k)
K(none_sometimes, int i = 0; if (in[0]) i = TID(x, 0); out[(i + GROUP(x, 0) * SIDE(x, 0)) * h + y] = 1)
K(none_from_last_turn, int i = 0; for (int k = 0; k < w; k++) { out[x * h + y + i] = k; i = TID(x, 0); })
K(none_through_pointer, int i; int* p = &i; *p = TID(x, 0); out[x * h + y] = i)
PLAIN(none_one_axis) { out[ID(x, 0)] = 1; }

#ifdef __OPENCL_VERSION__
K(both_builtins, vstore4(vload4(mad24(y, w, x), in), mul24(x, h) + y, out))
K(both_coordinates, int2 p = (int2)(x, y) + 1; out[p.x * h + p.y] = in[p.y * w + p.x])
K(none_linear_id, out[x * h + y] = get_local_linear_id())
K(none_any_axis, out[x * h + y] = get_local_size(w))
#else
HELPER __noinline__ int first(const uint3& ids) { return ids.x; }
K(both_coordinates, int2 p = make_int2(x, y); out[p.x * h + p.y] = in[p.y * w + p.x])
K(none_by_reference, out[x * h + y] = first(threadIdx))
K(none_copied, dim3 sides = blockDim; out[x * h + y] = sides.y)
K(none_through_table, int (*pick)(void) = w ? own_row : 0; out[x * h + y] = pick())
#endif

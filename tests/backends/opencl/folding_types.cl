// Writes each parameter's bytes to a row of its own.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#else
#define half ushort
#endif

enum mode { NEAREST, LINEAR = 1 << 20 };
typedef struct { char tag; double weight; short counts[3]; } padded;
typedef union { int whole; uchar parts[7]; } either;

#define PUT(row, value) \
    for (int i = 0; i < sizeof(value); i++) out[32 * row + i] = ((const uchar*)&value)[i];

kernel void bytes(global uchar* out, char c, ulong big, float zero, const float quiet, double d,
                  half h, float3 three, const short8 eight, enum mode mode, const padded s, either u) {
    PUT(0, c) PUT(1, big) PUT(2, zero) PUT(3, quiet) PUT(4, d) PUT(5, h)
    PUT(6, three) PUT(7, eight) PUT(8, mode) PUT(9, s) PUT(10, u)
}

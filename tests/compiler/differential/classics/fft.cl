/* Batched 512-point FFTs: eight points per work-item, three Stockham passes. */
#ifdef DOUBLE_PRECISION
#  if defined(cl_khr_fp64)
#    pragma OPENCL EXTENSION cl_khr_fp64 : enable
#  elif defined(cl_amd_fp64)
#    pragma OPENCL EXTENSION cl_amd_fp64 : enable
#  endif
typedef double real;
typedef double2 cplx;
#  define PI M_PI
#else
typedef float real;
typedef float2 cplx;
#  define PI M_PI_F
#endif
#pragma OPENCL FP_CONTRACT ON

#define BUTTERFLY(a, b) do { cplx t_ = (a); (a) = t_ + (b); (b) = t_ - (b); } while (0)
__constant int reversed[] = {0, 4, 2, 6, 1, 5, 3, 7};

inline cplx times(cplx a, cplx b) { return (cplx)(mad(a.x, b.x, -a.y * b.y), dot(a, b.yx)); }

inline cplx turn(real angle)
{
    real c, s = sincos(angle, &c);
    return (cplx)(c, s);
}

inline void fft8(cplx *v)
{
#pragma unroll
    for (int span = 4; span; span >>= 1)
#pragma unroll 8
        for (int i = 0; i < 8; i++)
            if (!(i & span)) {
                BUTTERFLY(v[i], v[i + span]);
                real part = (real)(i & (span - 1)) / span;
                v[i + span] = times(v[i + span], (cplx)(cospi(part), -sinpi(part)));
            }
}

__kernel __attribute__((reqd_work_group_size(64, 1, 1))) __attribute__((vec_type_hint(float2)))
void fft512(__global cplx * restrict work)
{
    __local real plane[2][512 + 8];
    int tid = get_local_id(0);
    cplx v[8];
    work += get_group_id(0) << 9;
    for (int i = 0; i < 8; i++) v[i] = work[tid + 64 * i];

    for (int done = 1; done < 512; done *= 8) {
        int k = tid % done, first = (tid - k) * 8 + k;
        for (int i = 1; i < 8; i++) v[i] = times(v[i], turn(-2 * PI * i * k / (8 * done)));
        fft8(v);
        for (int i = 0; i < 8; i++) {
            plane[0][first + i * done] = v[reversed[i]].even;
            plane[1][first + i * done] = v[reversed[i]].odd;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 8; i++) {
            v[i].lo = plane[0][tid + 64 * i];
            v[i].hi = plane[1][tid + 64 * i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 8; i++) work[tid + 64 * i] = v[i];
}

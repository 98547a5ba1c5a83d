/* Lennard-Jones and screened Coulomb forces in a periodic box, summed in fixed point. */
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define TILE 32
#define FIXED(x) convert_long_rte((x) * 0x1p24f)

typedef struct {
    float x, y, z, q;
} __attribute__((aligned(16))) Atom;

typedef struct tag_Box {
    float4 size;
    float cutoffSquared, alpha;
    int atoms;
} Box;

float3 nearestImage(float3 delta, const Box *box)
{
    return delta - box->size.xyz * rint(delta / box->size.xyz);
}

__kernel void computeForces(__global const float4 *restrict posq, __global long *restrict forces,
                            __global float *energies, Box box)
{
    __local Atom tile[TILE];
    __local float energyBuffer[TILE];
    const int tid = get_local_id(0), me = get_global_id(0);
    const bool real_atom = me < box.atoms;
    float4 mine = real_atom ? posq[me] : (float4)(0.0f);
    float3 force = 0;
    float energy = 0.0;

    /* The second dimension shares out the tiles. */
    for (int base = TILE * get_group_id(1); base < box.atoms; base += TILE * get_num_groups(1)) {
        int count = min(TILE, box.atoms - base);
        event_t copied = async_work_group_copy((__local float4 *)tile, posq + base, count, 0);
        wait_group_events(1, &copied);
        for (int j = 0; real_atom && j < count; j++) {
            if (base + j == me) continue;
            Atom other = tile[j];
            float3 delta = nearestImage(mine.xyz - (float3)(other.x, other.y, other.z), &box);
            float r2 = dot(delta, delta);
            if (r2 >= box.cutoffSquared) continue;

            float invR = rsqrt(r2), ar = box.alpha * r2 * invR, s6 = pown(invR, 6);
            float coulomb = mine.w * other.q * invR;
            float screened = coulomb * erfc(ar);
            energy += 4 * s6 * (s6 - 1) + screened;
            screened += coulomb * M_2_SQRTPI_F * ar * exp(-ar * ar);
            force += delta * ((24 * s6 * (2 * s6 - 1) + screened) * native_recip(r2));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (real_atom) {
        atom_add(&forces[3 * me], FIXED(force.x));
        atom_add(&forces[3 * me + 1], FIXED(force.y));
        atom_add(&forces[3 * me + 2], FIXED(force.z));
    }

    volatile __local float *sums = energyBuffer;
    sums[tid] = 0.5f * energy;
#define STEP(n) barrier(CLK_LOCAL_MEM_FENCE); if (tid < n) sums[tid] += sums[tid + n];
    STEP(16) STEP(8) STEP(4) STEP(2) STEP(1)
    if (!tid) energies[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = sums[0];
}

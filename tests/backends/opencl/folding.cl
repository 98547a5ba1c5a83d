// Each kernel is written in another way, and has a parameter `n` to fix. A brace in a comment: {
#define I get_global_id(0)

kernel void plain(global int* out, int n);
kernel void plain(global int* out, const int n) { out[I] = n + __LINE__ + '{' + "{"[0]; }

kernel void changes(global int* out, int n)
{
    int* pointer = &n;
    n += I;
    *pointer *= 2;
    out[I] = n;
}

kernel void with_pragmas(global int* out, int n) {  // These must stay first.
    #pragma OPENCL FP_CONTRACT OFF
    /* This one too. */
    #pragma STDC FP_CONTRACT OFF
    out[I] = n;
}

kernel void in_local_memory(global int* out, int n) {
    local int values[4];
    values[get_local_id(0)] = n * I;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[I] = values[3 - get_local_id(0)];
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void with_block(global int* out, int n) {
    out[I] = n * get_local_size(0);
}

__attribute__((work_group_size_hint(8, 1, 1))) __kernel void
with_hint(global int* out, int n __attribute__((unused))) __attribute__((vec_type_hint(int))) {
    out[I] = n;
}

#if 0
kernel void in_branch(global int* out, int n) { out[I] = 0; }
#elif defined(cl_khr_byte_addressable_store)
kernel void in_branch(global int* out, int n) { out[I] = n; }
#else
kernel void in_branch(global int* out, int n) { out[I] = 1; }
#endif

// One brace for several kernels, of which one calls another.
#define PARAMETERS global int* out, int n
#define FAMILY(make) make(callee, out[I] = 3 * n) make(caller, scaled_callee(out, n + 1))
#define SCALED(name, work) \
    kernel void scaled_##name(PARAMETERS) { \
        work; \
    }
FAMILY(SCALED)

// One brace for kernels with other parameters, for a function and for an inner block.
#define BEGIN {
int twice(int n) BEGIN return 2 * n; }
kernel void unlike_before(global int* out, float x) BEGIN *out = x; }
kernel void unlike(global int* out, int n) BEGIN
    n++;
    if (n) BEGIN out[I] = twice(n + 1); }
}
kernel void unlike_after(global int* out) BEGIN *out = 1; }

// The brace is in a macro's argument, which another macro gets in turn.
#define ONE(name, type, body) kernel void name##_##type(global int* out, type n) body
#define BOTH(name, body) ONE(name, char, body) ONE(name, long, body)
BOTH(argument, { out[I] = n; })

// A macro's parameter has the name that another of the kernel's ends up with.
#define CROSSED(n, m) kernel void crossed(global int* out, int m) { out[I] = m + n; }
CROSSED(100, n)

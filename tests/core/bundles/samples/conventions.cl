// One of each kind of argument, so that a bundle of this pins how each is passed.
typedef struct {
    char tag;
    float3 position;
} Record;

__attribute__((reqd_work_group_size(2, 1, 1)))
kernel void gather(global float* out, Record record, local float* shared, constant float* table,
                   read_only image2d_t image, sampler_t sampler) {
    int me = get_local_id(0);
    shared[me] = table[me] + read_imagef(image, sampler, (float2)(me + 0.5f, 1.5f)).y;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[1 - me] + record.tag * record.position.z + get_work_dim();
}

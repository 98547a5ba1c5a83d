#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct {
    char tag;
    double weight;
    float3 position;
} Weighted;

kernel void doubles(global double* out, double value, Weighted item) {
    out[0] = value;
    out[1] = sqrt(value);
    out[2] = exp(value);
    out[3] = item.tag;
    out[4] = item.weight;
    out[5] = item.position.x + 10 * item.position.y + 100 * item.position.z;
}

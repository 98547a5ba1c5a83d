/* OpenCL aligns every buffer for its widest type, so each of these casts is valid. */
typedef struct { float4 low, high; } Pair;

void put(global void* to, int i, float16 value) { ((global float16*)to)[i] = value; }
global const float* after(global const float* p, int n) { return p + n; }

kernel void twice(global float* out, global const float* in) {
    int i = get_global_id(0);
    put(out, i, 2 * *(global const float16*)after(in, 16 * i));
}

void aim(global float** pointer, global float* at) { *pointer = at; }

kernel void roundabout(global float* out, global const float* in) {
    global float* to;
    aim(&to, out);
    ((global float16*)to)[get_global_id(0)] = ((global const float16*)(size_t)in)[get_global_id(0)];
}

kernel void builtin(global float* out, global const float* in) {
    int i = get_global_id(0);
    fract(vload16(i, in) + 0.5f, (global float16*)out + i);
}

kernel void pairs(global float* out, constant float* in) {
    global Pair* to = (global Pair*)(out ? out : 0);
    for (int i = 0; i < 2; i++, to++) to[2 * get_global_id(0)] = ((constant Pair*)in)[i];
}

// saxpy.spv is this file after: glslangValidator -V saxpy.comp -o saxpy.spv
#version 430

#ifndef BLOCK
#define BLOCK 64
#endif

layout(local_size_x = BLOCK) in;
layout(std430, binding = 0) buffer Y { float y[]; };
layout(std430, binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) uniform Values { float a; int n; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < n) y[i] += a * x[i];
}

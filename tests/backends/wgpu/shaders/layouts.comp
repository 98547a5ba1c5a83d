// layouts.spv is this file after: glslangValidator -V --target-env vulkan1.1 layouts.comp -o layouts.spv
#version 450

struct Body { vec3 position; float mass; vec2 spin; };
const int TAPS = 1 + 2;

layout(local_size_x = 2, local_size_y = 2) in;
layout(set = 0, binding = 3) buffer Out { float sums[]; };
layout(set = 1, binding = 0) readonly buffer Bodies { Body bodies[]; };
layout(set = 1, binding = 1) uniform Values { float first, second; vec4 taps[TAPS]; mat3 turn; };
layout(push_constant) uniform Pushed { uint shift; };
shared float masses[TAPS + 1];

void main() {
    uint i = gl_LocalInvocationIndex;
    masses[i] = bodies[i].mass + bodies[i].spin.y;
    barrier();
    sums[i] = masses[(i + shift) % 4] + first - second + taps[2].y + (turn * bodies[i].position).x;
}

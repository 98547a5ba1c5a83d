/* Kernels that compute much from each word of memory. */

/* Each body is (x, y, z, mass). */
kernel void nbody(global float4* pulls, global const float4* bodies, float softening, int n) {
    int i = get_global_id(0);
    float4 self = bodies[i], pull = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float3 apart = other.xyz - self.xyz;
        float nearness = rsqrt(dot(apart, apart) + softening);
        pull.xyz += apart * (other.w * nearness * nearness * nearness);
    }
    pulls[i] = pull;
}

/* The normal distribution's integral: Abramowitz and Stegun, 26.2.17. */
float cumulative(float d) {
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float series = 0.31938153f + k * (-0.356563782f + k * (1.781477937f
                   + k * (-1.821255978f + k * 1.330274429f)));
    float tail = 0.39894228f * exp(-0.5f * d * d) * k * series;
    return d > 0 ? 1 - tail : tail;
}

kernel void black_scholes(global float* call, global const float* price,
                          global const float* strike, global const float* years, float rate,
                          float volatility) {
    int i = get_global_id(0);
    float spread = volatility * sqrt(years[i]);
    float d = (log(price[i] / strike[i]) + rate * years[i]) / spread + 0.5f * spread;
    call[i] = price[i] * cumulative(d) - strike[i] * exp(-rate * years[i]) * cumulative(d - spread);
}

kernel void mandelbrot(global int* steps, int side, int limit) {
    int x = get_global_id(0), y = get_global_id(1), step = 0;
    float a = 3.0f * x / side - 2, b = 3.0f * y / side - 1.5f, re = 0, im = 0;
    for (; step < limit && re * re + im * im <= 4; step++) {
        float next = re * re - im * im + a;
        im = 2 * re * im + b;
        re = next;
    }
    steps[y * side + x] = step;
}

kernel void ripples(global float* out, global const float* in) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = sin(40 * x) * cos(7 * x) + pow(x, 1.7f);
}

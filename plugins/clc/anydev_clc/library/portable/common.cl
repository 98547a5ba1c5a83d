/* Common and geometric functions. */

FOR(real) T max(T x, T y) { return x < y ? y : x; }
FOR(real) T min(T x, T y) { return y < x ? y : x; }
FOR(real) T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); }
FOR(real) T degrees(T x) { return x * 57.295779513082320877; }
FOR(real) T radians(T x) { return x * 0.017453292519943295769; }
FOR(real) T mix(T x, T y, T a) { return x + (y - x) * a; }
FOR(real) T step(T edge, T x) { return x < edge ? 0.0 : 1.0; }
FOR(real) T sign(T x) { return isnan(x) ? 0.0 : x == 0 ? x : copysign(1, x); }
FOR(real) T smoothstep(T edge0, T edge1, T x) {
    T t = clamp((x - edge0) / (edge1 - edge0), 0, 1);
    return t * t * (3 - 2 * t);
}

FOR(real) T dot(V a, V b) { return SUM(a.LANE * b.LANE); }
FOR(half) T dot(V a, V b) { return dot<float>(widen(a), widen(b)); }

FOR(floating) V cross(V a, V b) {
    V result = 0;
    result.xyz = a.yzx * b.zxy - a.zxy * b.yzx;
    return result;
}

/* A power of two that keeps the squares of a vector's components within range. */
FOR(real) T safe_scale(T sum_of_squares) {
    T scale = sum_of_squares < PICK(0x1p-100, 0x1p-900) ? PICK(0x1p100, 0x1p600) : 1.0;
    return sum_of_squares == INFINITY ? PICK(0x1p-66, 0x1p-514) : scale;
}

FOR(real) T invert_scale(T scale) { return AS(T, 2 * AS(U, 1.0) - AS(U, scale)); }

FOR(real) T length(V p) {
    T scale = safe_scale(dot(p, p));
    return N == 1 ? SUM(fabs(p.LANE)) : sqrt(dot(p * scale, p * scale)) * invert_scale(scale);
}
FOR(half) T length(V p) { return fast_length<float>(widen(p)); }

FOR(real) T distance(V a, V b) { return length(a - b); }
FOR(half) T distance(V a, V b) { return fast_distance<float>(widen(a), widen(b)); }

FOR(real) V normalize(V p) {
    p *= safe_scale(dot(p, p));
    if (RARELY(isinf(dot(p, p))))
        p = (V)(EACH(copysign(isinf(p.LANE), p.LANE)));
    return fast_normalize(p);
}
FOR(half) V normalize(V p) {
    FLOATS unit = normalize<float>(widen(p));
    return (V)(EACH((T)unit.LANE));
}

FOR(float) T fast_length(V p) { return sqrt(dot(p, p)); }
FOR(float) T fast_distance(V a, V b) { return fast_length(a - b); }
FOR(real) V fast_normalize(V p) {
    T squares = dot(p, p);
    return p * (squares == 0 ? 1.0 : rsqrt(squares));
}

FOR(half) FLOATS widen(V p) { return (FLOATS)(EACH((float)p.LANE)); }

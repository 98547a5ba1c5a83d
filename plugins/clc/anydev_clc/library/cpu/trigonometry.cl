/* Trigonometry on the CPU. Only huge arguments leave the straight, vectorisable path. */

FOR(real) bool is_huge_angle(T x) { return fabs(x) > PICK(0x1p17, 0x1p26); }

/* What rounding takes from pi/2. */
FOR(real) T half_pi_low(void) { return PICK(-0x1.777a5cp-25, 0x1.1a62633145c07p-54); }

/* Returns r such that x = r + quadrant * pi/2, with three parts of pi/2. */
FOR(real) T reduce_angle(T x, U* quadrant) {
    T shifted = x * (T)M_2_PI + shifter(), n = shifted - shifter();
    *quadrant = AS(U, shifted);
    T r = subtract_product(x, n, (T)M_PI_2);
    r = subtract_product(r, n, half_pi_low());
    return r - n * PICK(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110);
}

FOR(real) T sin_reduced(T r) { return r + r * (r * r * sin_series(r * r)); }
FOR(real) T cos_reduced(T r) { return 1 + r * r * (r * r * cos_series(r * r) - 0.5); }

/* sin(r + quadrant * pi/2) */
FOR(real) T sin_in_quadrant(T r, U quadrant) {
    T sine = sin_reduced(r), cosine = cos_reduced(r);
    return AS(T, AS(U, quadrant & 1 ? cosine : sine) ^ quadrant << T_BITS - 2 & T_SIGN);
}

/* Negates result if x is negative. Working on |x| keeps the sign of a zero. */
FOR(real) T odd_function(T result, T x) { return AS(T, AS(U, result) ^ AS(U, x) & T_SIGN); }

FOR(real) T series_sin(T x) {
    U quadrant;
    T r = reduce_angle(fabs(x), &quadrant);
    return odd_function(sin_in_quadrant(r, quadrant), x);
}

FOR(real) T series_cos(T x) {
    U quadrant;
    T r = reduce_angle(fabs(x), &quadrant);
    return sin_in_quadrant(r, quadrant + 1);
}

FOR(real) T series_tan(T x) {
    U quadrant;
    T r = reduce_angle(fabs(x), &quadrant), sine = sin_reduced(r), cosine = cos_reduced(r);
    return odd_function((quadrant & 1 ? -cosine : sine) / (quadrant & 1 ? sine : cosine), x);
}

FOR(real: native_sin native_cos native_tan) T NAME(T x) { return series_STEM(x); }

FOR(real: sin cos tan) T NAME(T x) {
    LIBM(NAME, double);
    T result = series_NAME(x);
    if (RARELY(is_huge_angle(x)))
        result = libm_NAME(x);
    return result;
}

/* sin((|x| + quarters / 2) * pi). Adding zero makes every zero positive, as it must be. */
FOR(real) T sin_of_turns(T x, U quarters) {
    T a = fabs(x) - 2 * trunc(0.5 * fabs(x)), shifted = 2 * a + shifter();
    T r = (a - 0.5 * (shifted - shifter())) * (T)M_PI;
    return sin_in_quadrant(r, AS(U, shifted) + quarters) + 0.0;
}

FOR(real) T sinpi(T x) { return odd_function(sin_of_turns(x, 0), x); }
FOR(real) T cospi(T x) { return sin_of_turns(x, 1); }

/* asin(|x|) up to a half; beyond that, acos(|x|) / 2. */
FOR(real) T asin_reduced(T x) {
    T a = fabs(x), z = a > 0.5 ? 0.5 - 0.5 * a : a * a, root = sqrt(z), s = a > 0.5 ? root : a;
    return s + s * (z * asin_series(z));
}

FOR(real) T asin(T x) {
    T r = asin_reduced(x);
    return copysign(fabs(x) > 0.5 ? (T)M_PI_2 - (2 * r - half_pi_low()) : r, x);
}

FOR(real) T acos(T x) {
    T r = copysign(asin_reduced(x), x), near = (T)M_PI_2 - (r - half_pi_low());
    return x > 0.5 ? 2 * r : x < -0.5 ? (T)M_PI + 2 * (r + half_pi_low()) : near;
}

FOR(real) T atan2(T y, T x) {
    T a = fabs(x), b = fabs(y), t = (b > a ? a : b) / (b > a ? b : a);
    t = a == b ? (a == 0 ? 0.0 : 1.0) : t; /* 0/0 and infinity/infinity */
    T r = t + t * (t * t * atan_series(t * t));
    r = t == 1 ? (T)M_PI_4 : b > a ? (T)M_PI_2 - (r - half_pi_low()) : r;
    return copysign(signbit(x) ? (T)M_PI - r : r, y);
}

FOR(real) T atan(T x) { return atan2(x, 1); }

/* convert_D and its _sat and rounding variants, from T. */

FOR(integer) D to_integer(T x) { return x; }
FOR(integer) D to_integer_sat(T x) {
    bool below = (x < 0) & ((long)x < (long)D_MIN), above = (x > 0) & ((ulong)x > (ulong)D_MAX);
    return below ? D_MIN : above ? D_MAX : (D)x;
}

FOR(real) T to_whole(T x) {
    return ROUNDING == RTE ? rint(x) : ROUNDING == RTP ? ceil(x) : ROUNDING == RTN ? floor(x) : x;
}
FOR(real) D to_integer(T x) { return D_BITS < 32 ? (D)(int)to_whole(x) : (D)to_whole(x); }
FOR(real) D to_integer_sat(T x) {
    x = to_whole(x);
    if (D_BITS < 32) /* both limits are exact */
        return (int)clamp(D_MIN && isnan(x) ? 0.0 : x, D_MIN, D_MAX);
    T limit = (T)(D_MAX / 2 + 1) * 2; /* D_MAX + 1, which unlike D_MAX is exact */
    D inside = (D)((x > D_MIN) & (x < limit) ? x : 0);
    return x >= limit ? D_MAX : x <= D_MIN ? D_MIN : inside;
}

/* Moves the nearest value to its neighbour if it lies on the wrong side of the exact one. */
FOR(all) D redirect(D nearest, bool above, bool below, bool negative) {
    bool down = above & (ROUNDING == RTN | ROUNDING == RTZ & !negative);
    bool up = below & (ROUNDING == RTP | ROUNDING == RTZ & negative);
    return AS(D, (D_U)(AS(D_U, nearest) + (negative ? down - up : up - down)));
}

FOR(integer) D to_floating(T x) {
    D nearest = x;
    if (ROUNDING == DEFAULT || ROUNDING == RTE)
        return nearest;
    bool over = nearest >= (float)(T_MAX / 2 + 1) * 2, under = nearest < (float)T_MIN;
    T back = (T)(over | under ? 0 : nearest);
    return redirect(nearest, over | !under & (back > x), under | !over & (back < x), x < 0);
}

FOR(real) D to_floating(T x) {
    D nearest = T_BITS == 64 && D_BITS == 16 ? (D)to_odd_float(x) : (D)x;
    if (ROUNDING == DEFAULT || ROUNDING == RTE)
        return nearest;
    return redirect(nearest, nearest > x, nearest < x, x < 0);
}

/* Rounding to odd first lets a double become a half in two steps, with the result of one. */
FOR(real) float to_odd_float(T x) {
    float nearest = x;
    uint truncated = AS(uint, nearest) - (fabs(nearest) > fabs(x));
    return AS(float, truncated | (nearest != x));
}

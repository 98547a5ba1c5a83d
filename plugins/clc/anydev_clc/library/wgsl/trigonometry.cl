/* Trigonometry in WGSL. The hardware's sine has only an absolute bound, so it serves native_sin. */

FOR(float: native_sin native_cos) T NAME(T x) { return WGSL(T, QUOTE(STEM), x); }

/* The bits of 2/pi, after two words of zeros. As a vector they need no buffer. */
FOR(float) U two_over_pi(int word) {
    uint8 bits = (uint8)(0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0,
                         0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561);
    return word < 2 ? 0 : bits[word - 2 & 7];
}
FOR(double) U two_over_pi(int word) {
    ulong16 first = (ulong16)(
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b);
    ulong4 last = (ulong4)(
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab, 0xf0cfbc209af4361d);
    return word < 2 ? 0 : word < 18 ? first[word - 2 & 15] : last[word - 18 & 3];
}

/* The upper word of two that are shifted to the left together. */
FOR(uint ulong) T shift_in(T high, T low, int count) {
    return high << count | low >> 1 >> T_BITS - 1 - count;
}

/* Payne and Hanek's reduction. Earlier bits of 2/pi than these three words give whole turns. */
FOR(real) T reduce_huge_angle(T x, U* quadrant) {
    int exponent;
    U whole = mantissa_of(x, &exponent), high = 0, low = 0, next = 0;
    uint first = exponent - 2 + 2 * T_BITS;
    /* The turn that reads no bits yet adds to a word that is shifted out. */
#pragma nounroll
    for (int word = 0; word < 4; word++) {
        U bits = two_over_pi(first / T_BITS + word);
        U part = shift_in<U>(next, bits, first % T_BITS), carried = mul_hi<U>(whole, part);
        U sum = low + carried;
        *quadrant = high + (sum < carried);
        high = sum, low = whole * part, next = bits;
    }
    U upper = shift_in<U>(*quadrant, high, 2), lower = shift_in<U>(high, low, 2);
    U negative = (I)upper >> T_BITS - 1;
    *quadrant = (*quadrant >> T_BITS - 2) - negative;
    int zeros = clz<U>(upper ^ negative | 1);
    U fraction = shift_in<U>(upper ^ negative, lower ^ negative, zeros);
    T size = (T)mul_hi<U>(fraction, 0xc90fdaa22168c235 >> 64 - T_BITS); /* pi/4 */
    return isinf(x) ? NAN : (negative ? -size : size) * power_of_two(1 - T_BITS - zeros);
}

/* For x >= 0. All but the last part of pi/2 are short, so that no product needs fusing. */
FOR(real) T reduce_angle(T x, U* quadrant) {
    T shifted = x * (T)M_2_PI + shifter(), n = shifted - shifter();
    T r = x - n * PICK(0x1.922p0, 0x1.921fb548p0) - n * PICK(-0x1.2aep-18, -0x1.de973dc8p-31);
    r = r - n * PICK(-0x1.deap-31, -0x1.9d9cceb8p-62);
    r = r - n * PICK(0x1.184698p-44, -0x1.1fc8f8cbb5bf7p-93);
    *quadrant = AS(U, shifted);
    if (RARELY(x > PICK(6400.0, 0x1p23)))
        r = reduce_huge_angle(x, quadrant);
    return r;
}

FOR(real: sin cos tan) T NAME(T x) { return series_NAME(x); }

/* Written by plugins/clc/fit_series.py. */

/* (e^x - 1 - x) / x^2; weighted error 1.4e-08 */
FOR(float) T exp_series(T x) {
    T p = 1.39341154e-03;
    p = p * x + 8.36703926e-03;
    p = p * x + 4.16664742e-02;
    p = p * x + 1.66665390e-01;
    p = p * x + 5.00000000e-01;
    return p;
}

/* (e^x - 1 - x) / x^2; weighted error 2.8e-19 */
FOR(double) T exp_series(T x) {
    T p = 2.0919681853734814e-09;
    p = p * x + 2.5109438377349264e-08;
    p = p * x + 2.7557258758535777e-07;
    p = p * x + 2.7557243174582090e-06;
    p = p * x + 2.4801587340968940e-05;
    p = p * x + 1.9841269887021346e-04;
    p = p * x + 1.3888888888877358e-03;
    p = p * x + 8.3333333333213393e-03;
    p = p * x + 4.1666666666666678e-02;
    p = p * x + 1.6666666666666677e-01;
    p = p * x + 5.0000000000000000e-01;
    return p;
}

/* (log(1 + x) - x) / x^2; weighted error 4.6e-09 */
FOR(float) T log_series(T x) {
    T p = -7.62817338e-02;
    p = p * x + 1.29115522e-01;
    p = p * x - 1.32442087e-01;
    p = p * x + 1.41808107e-01;
    p = p * x - 1.66087687e-01;
    p = p * x + 2.00020134e-01;
    p = p * x - 2.50016004e-01;
    p = p * x + 3.33333254e-01;
    p = p * x - 4.99999881e-01;
    return p;
}

/* (2 atanh(s) - 2 s - 2/3 s^3) / s^5, where x = s^2; weighted error 1.8e-11 */
FOR(float) T atanh_series(T x) {
    T p = 2.34308138e-01;
    p = p * x + 2.85465658e-01;
    p = p * x + 4.00001585e-01;
    return p;
}

/* (2 atanh(s) - 2 s - 2/3 s^3) / s^5, where x = s^2; weighted error 2.5e-20 */
FOR(double) T atanh_series(T x) {
    T p = 1.3204000987991821e-01;
    p = p * x + 1.3255960459396651e-01;
    p = p * x + 1.5386795807267015e-01;
    p = p * x + 1.8181783485223324e-01;
    p = p * x + 2.2222222530715119e-01;
    p = p * x + 2.8571428570033514e-01;
    p = p * x + 4.0000000000002411e-01;
    return p;
}

/* (sinh(s) - s) / s^3, where x = s^2; weighted error 3.8e-10 */
FOR(float) T sinh_series(T x) {
    T p = 2.79153824e-06;
    p = p * x + 1.98414200e-04;
    p = p * x + 8.33331607e-03;
    p = p * x + 1.66666672e-01;
    return p;
}

/* (sinh(s) - s) / s^3, where x = s^2; weighted error 3.0e-19 */
FOR(double) T sinh_series(T x) {
    T p = 7.7658975960024757e-13;
    p = p * x + 1.6057000520852930e-10;
    p = p * x + 2.5052126856094766e-08;
    p = p * x + 2.7557319130379269e-06;
    p = p * x + 1.9841269841531202e-04;
    p = p * x + 8.3333333333329707e-03;
    p = p * x + 1.6666666666666669e-01;
    return p;
}

/* (sin(s) - s) / s^3, where x = s^2; weighted error 4.2e-09 */
FOR(float) T sin_series(T x) {
    T p = -1.95060231e-04;
    p = p * x + 8.33209790e-03;
    p = p * x - 1.66666538e-01;
    return p;
}

/* (sin(s) - s) / s^3, where x = s^2; weighted error 4.7e-18 */
FOR(double) T sin_series(T x) {
    T p = 1.5890302947809716e-10;
    p = p * x - 2.5050646461131212e-08;
    p = p * x + 2.7557312980363542e-06;
    p = p * x - 1.9841269827755223e-04;
    p = p * x + 8.3333333333198284e-03;
    p = p * x - 1.6666666666666621e-01;
    return p;
}

/* (cos(s) - 1 + s^2 / 2) / s^4, where x = s^2; weighted error 1.2e-10 */
FOR(float) T cos_series(T x) {
    T p = 2.44286457e-05;
    p = p * x - 1.38872908e-03;
    p = p * x + 4.16666456e-02;
    return p;
}

/* (cos(s) - 1 + s^2 / 2) / s^4, where x = s^2; weighted error 6.4e-20 */
FOR(double) T cos_series(T x) {
    T p = -1.1355321052717400e-11;
    p = p * x + 2.0875640593322329e-09;
    p = p * x - 2.7557313751512856e-07;
    p = p * x + 2.4801587287431196e-05;
    p = p * x - 1.3888888888870889e-03;
    p = p * x + 4.1666666666666581e-02;
    return p;
}

/* (asin(s) - s) / s^3, where x = s^2; weighted error 5.0e-09 */
FOR(float) T asin_series(T x) {
    T p = 4.21625003e-02;
    p = p * x + 2.41787955e-02;
    p = p * x + 4.54714522e-02;
    p = p * x + 7.49527663e-02;
    p = p * x + 1.66667536e-01;
    return p;
}

/* (asin(s) - s) / s^3, where x = s^2; weighted error 1.6e-17 */
FOR(double) T asin_series(T x) {
    T p = 3.1858337088915840e-02;
    p = p * x - 1.6145358394133603e-02;
    p = p * x + 1.9478022070293002e-02;
    p = p * x + 6.5462356438232743e-03;
    p = p * x + 1.2165040900532140e-02;
    p = p * x + 1.3885856581683516e-02;
    p = p * x + 1.7359644248841760e-02;
    p = p * x + 2.2371761811312701e-02;
    p = p * x + 3.0381958996922080e-02;
    p = p * x + 4.4642856831058148e-02;
    p = p * x + 7.5000000003351011e-02;
    p = p * x + 1.6666666666665406e-01;
    return p;
}

/* (atan(s) - s) / s^3, where x = s^2; weighted error 1.8e-08 */
FOR(float) T atan_series(T x) {
    T p = 2.89678201e-03;
    p = p * x - 1.62714031e-02;
    p = p * x + 4.30533662e-02;
    p = p * x - 7.53864646e-02;
    p = p * x + 1.06595658e-01;
    p = p * x - 1.42093986e-01;
    p = p * x + 1.99935660e-01;
    p = p * x - 3.33331436e-01;
    return p;
}

/* (atan(s) - s) / s^3, where x = s^2; weighted error 3.0e-17 */
FOR(double) T atan_series(T x) {
    T p = -2.0072156883635626e-05;
    p = p * x + 2.2124276890699007e-04;
    p = p * x - 1.1562437099415330e-03;
    p = p * x + 3.8349399454997764e-03;
    p = p * x - 9.1459558473766574e-03;
    p = p * x + 1.6926793455160620e-02;
    p = p * x - 2.5775967206658687e-02;
    p = p * x + 3.4029424141711694e-02;
    p = p * x - 4.0904101680290315e-02;
    p = p * x + 4.6729532346351368e-02;
    p = p * x - 5.2388909335477976e-02;
    p = p * x + 5.8772184771192830e-02;
    p = p * x - 6.6658429273496869e-02;
    p = p * x + 7.6922104464506424e-02;
    p = p * x - 9.0909009864664408e-02;
    p = p * x + 1.1111110662140117e-01;
    p = p * x - 1.4285714270658062e-01;
    p = p * x + 1.9999999999740556e-01;
    p = p * x - 3.3333333333331744e-01;
    return p;
}

/* erf(s) / s - 1, where x = s^2; weighted error 4.5e-08 */
FOR(float) T erf_series(T x) {
    T p = -5.64773916e-04;
    p = p * x + 4.92153736e-03;
    p = p * x - 2.67146602e-02;
    p = p * x + 1.12802900e-01;
    p = p * x - 3.76123369e-01;
    p = p * x + 1.28379121e-01;
    return p;
}

/* log2(erfc(1 + x)); weighted error 6.2e-09 */
FOR(float) T erfc_log2_series(T x) {
    T p = 2.40103225e-04;
    p = p * x - 2.53630965e-03;
    p = p * x + 1.41451117e-02;
    p = p * x - 5.98038398e-02;
    p = p * x - 1.21637928e+00;
    p = p * x - 3.80722284e+00;
    p = p * x - 2.66841674e+00;
    return p;
}

/* erfc(a) e^(a^2) / t, where t = 2 / (2 + a) = x + 1/2; weighted error 3.0e-08 */
FOR(float) T erfc_scaled_series(T x) {
    T p = 1.15458667e-02;
    p = p * x - 6.70695379e-02;
    p = p * x + 4.63439934e-02;
    p = p * x + 9.72349718e-02;
    p = p * x - 1.02921940e-01;
    p = p * x - 1.72012046e-01;
    p = p * x + 1.45740896e-01;
    p = p * x + 5.58942676e-01;
    p = p * x + 6.87160969e-01;
    p = p * x + 5.10791361e-01;
    return p;
}

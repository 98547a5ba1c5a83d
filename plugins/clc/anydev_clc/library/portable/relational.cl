/* Relational functions and shuffles. A bool result becomes 1 in a scalar and -1 in a vector. */

FOR(real) bool isequal(T x, T y) { return x == y; }
FOR(real) bool isnotequal(T x, T y) { return x != y; }
FOR(real) bool isgreater(T x, T y) { return x > y; }
FOR(real) bool isgreaterequal(T x, T y) { return x >= y; }
FOR(real) bool isless(T x, T y) { return x < y; }
FOR(real) bool islessequal(T x, T y) { return x <= y; }
FOR(real) bool islessgreater(T x, T y) { return (x < y) | (x > y); }
FOR(real) bool isordered(T x, T y) { return (x == x) & (y == y); }
FOR(real) bool isunordered(T x, T y) { return !isordered(x, y); }
FOR(real) bool isnan(T x) { return x != x; }
FOR(real) bool isinf(T x) { return fabs(x) == INFINITY; }
FOR(real) bool isfinite(T x) { return fabs(x) < INFINITY; }
FOR(floating) bool isnormal(T x) { return (fabs(x) >= (T)T_NORMAL) & (fabs(x) < INFINITY); }
FOR(floating) bool signbit(T x) { return AS(I, x) < 0; }

FOR(signed) int any(V x) { return SUM((x.LANE < 0)) != 0; }
FOR(signed) int all(V x) { return SUM((x.LANE < 0)) == N; }

FOR(all) T bitselect(T a, T b, T mask) {
    return AS(T, (U)(AS(U, a) & ~AS(U, mask) | AS(U, b) & AS(U, mask)));
}

/* As select() must, ?: tests a scalar against zero and a vector's top bits. */
FOR(all) V select(V a, V b, MASK condition) { return condition ? b : a; }

/* One lane of a shuffle's result. The mask may have another width than the sources. */
FOR(all) T shuffle(V x, U index) { return x[index & N - 1]; }
FOR(all) T shuffle2(V x, V y, U index) { return shuffle(index & N ? y : x, index); }

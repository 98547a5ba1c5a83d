// Forward differentiation by expression templates: a value and its N partial derivatives.
#define INLINE __device__ __forceinline__

template <int N> struct Dual { float value, slope[N]; };

template <int N, int I = 0, class F> INLINE void each(F f) {
    if constexpr (I < N) { f(I); each<N, I + 1>(f); }
}

template <int N> INLINE Dual<N> chain(float value, float da, Dual<N> a, float db, Dual<N> b) {
    Dual<N> result{value};
    each<N>([&](int i) { result.slope[i] = da * a.slope[i] + db * b.slope[i]; });
    return result;
}

template <int N> INLINE float total(Dual<N> a) {
    each<N>([&](int i) { a.value += a.slope[i]; });
    return a.value;
}

template <int I> struct Input {
    template <int N> static INLINE Dual<N> at(const float* x) {
        Dual<N> result{x[I]};
        result.slope[I] = 1;
        return result;
    }
};

template <class A, class B> struct Sum {
    template <int N> static INLINE Dual<N> at(const float* x) {
        Dual<N> a = A::template at<N>(x), b = B::template at<N>(x);
        return chain(a.value + b.value, 1, a, 1, b);
    }
};

template <class A, class B> struct Product {
    template <int N> static INLINE Dual<N> at(const float* x) {
        Dual<N> a = A::template at<N>(x), b = B::template at<N>(x);
        return chain(a.value * b.value, b.value, a, a.value, b);
    }
};

template <class A, class B> struct Blend {
    template <int N> static INLINE Dual<N> at(const float* x) {
        Dual<N> a = A::template at<N>(x), b = B::template at<N>(x);
        return chain(0.75f * a.value + 0.25f * b.value, 0.75f, a, 0.25f, b);
    }
};

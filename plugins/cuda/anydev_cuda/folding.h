// Comes before a source of which one kernel is specialised. It makes every kernel a device
// function, so only the one that is called costs any code. The user's macros are in force here and
// afterwards, which is why every name has a prefix.
#undef __global__
#ifdef anydev_no_inline_keyword
#define __global__ __device__
#else
#define __global__ __device__ __forceinline__
#endif

// Only a kernel may have these. The one that is appended gets them back, from the original's PTX.
#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__
#undef __block_size__
#undef __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __block_size__(...)
#define __grid_constant__

// For a parameter of a device function: the type that the kernel has for it, the type that the
// call really passes, and the argument for that.
template <class anydev_T, bool = __has_trivial_copy(anydev_T) && __has_trivial_destructor(anydev_T)>
struct anydev_passing {
    typedef anydev_T anydev_value, anydev_in_place, anydev_passed;
    static __device__ __forceinline__ const anydev_T& anydev_argument(const anydev_T& anydev_it) {
        return anydev_it;
    }
};
// A launch copies an object's bytes and runs no constructor or destructor, so nor may the call.
// The C++ ABI passes such an object as a pointer to a copy, and the kernel's parameter is one.
template <class anydev_T> struct anydev_passing<anydev_T, false> {
    typedef anydev_T anydev_value;
    typedef void* anydev_passed;
    static __device__ __forceinline__ void* anydev_argument(anydev_T& anydev_it) {
        return &reinterpret_cast<char&>(anydev_it);
    }
};
// A `__grid_constant__` parameter has been made a reference.
template <class anydev_T> struct anydev_passing<const anydev_T&&, true> {
    typedef anydev_T anydev_value, anydev_in_place;
    typedef const anydev_T&& anydev_passed;
    static __device__ __forceinline__ const anydev_T&& anydev_argument(const anydev_T& anydev_it) {
        return static_cast<const anydev_T&&>(anydev_it);
    }
};

template <unsigned anydev_at, class... anydev_T> struct anydev_nth;
template <unsigned anydev_at, class anydev_T, class... anydev_rest>
struct anydev_nth<anydev_at, anydev_T, anydev_rest...>
    : anydev_nth<anydev_at - 1, anydev_rest...> {};
template <class anydev_T, class... anydev_rest>
struct anydev_nth<0, anydev_T, anydev_rest...> : anydev_passing<anydev_T> {};

template <class... anydev_T> struct anydev_signature {
    typedef void (*anydev_declared)(anydev_T...);
    typedef void (*anydev_called)(typename anydev_passing<anydev_T>::anydev_passed...);
    template <unsigned anydev_at> using anydev_parameter = anydev_nth<anydev_at, anydev_T...>;
};
template <class... anydev_T>
__device__ anydev_signature<anydev_T...> anydev_signature_of(void (*)(anydev_T...));

template <class anydev_T, unsigned anydev_size>
__device__ __forceinline__ void anydev_set(
    anydev_T& anydev_it, const unsigned char (&anydev_bytes)[anydev_size]
) {
    static_assert(sizeof(anydev_T) == anydev_size, "the value has another size than its parameter");
    memcpy(&reinterpret_cast<char&>(anydev_it), anydev_bytes, anydev_size);
}

// The optimiser then replaces blockDim everywhere, and the user's own uses of that name stay legal.
template <unsigned anydev_x, unsigned anydev_y, unsigned anydev_z>
__device__ __forceinline__ void anydev_block() {
    __builtin_assume(blockDim.x == anydev_x);
    __builtin_assume(blockDim.y == anydev_y);
    __builtin_assume(blockDim.z == anydev_z);
    __builtin_assume(threadIdx.x < anydev_x);
    __builtin_assume(threadIdx.y < anydev_y);
    __builtin_assume(threadIdx.z < anydev_z);
}

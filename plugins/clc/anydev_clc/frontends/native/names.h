// Lets `names=` pick one overload by its parameter types, as in "f(int, float)".
template <class... Parameters> struct anydev_overload {
    template <class Result>
    static constexpr auto of(Result (*function)(Parameters...)) -> decltype(function) {
        return function;
    }
};

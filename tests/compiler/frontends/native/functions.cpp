#include <complex>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace shapes {
struct Empty {};
struct Base { float width; };
struct Box : Base {
    float height;
    float area() const;
    static int sides();
};
float Box::area() const { return width * height; }
int Box::sides() { return 4; }

float area(const Box &box) { return box.area(); }
long after_empty(Empty, long x) { return x; }
int made;

template <class T, int N = 1> T total(const T *x, int n) { return N * std::accumulate(x, x + n, T{}); }
}

int kind(int) { return 1; }
int kind(const float *, double) { return 2; }
template <class T> int size_of(T) { return sizeof(T); }
template <class T> int size_of(T, T) { return 2 * sizeof(T); }
inline int inlined() { return 9; }
void increment(int &x) { x++; }
std::complex<float> square(std::complex<float> z) { return z * z; }
int length(std::vector<int> v) { return v.size(); }

static const std::vector<int> primes = (shapes::made++, std::vector<int>{2, 3, 5, 7});
int prime(int index) { return primes.at(index); }

int fail(int how) {
    try {
        if (how == 0) throw std::invalid_argument("caught inside");
    } catch (const std::logic_error &) {
        return 1;
    }
    if (how == 1) throw std::runtime_error("it went wrong");
    throw how;
}

static struct Witness {
    int *flag;
    ~Witness() { if (flag) *flag = 1; }
} witness;
void report_unload(int *flag) { witness.flag = flag; }

// Functions in CINN's convention that hold no device code, so that g++ can build them.
#include <sycl/sycl.hpp>

#include <cstdlib>
#include <stdexcept>

#define MODULE_FUNCTION(name) \
  extern "C" void name(sycl::queue &queue, sycl::range<3> grid, sycl::range<3> block, void **args)

__attribute__((constructor)) static void note_opening() {
  const char *count = std::getenv("SYCL_TEST_OPENINGS");
  setenv("SYCL_TEST_OPENINGS", (std::string(count ? count : "") + "x").c_str(), 1);
}

// (long *out, char small, double large)
MODULE_FUNCTION(report) {
  long *out = *static_cast<long **>(args[0]);
  std::array<long, 8> seen = {
      long(grid[0]),  long(grid[1]),  long(grid[2]),
      long(block[0]), long(block[1]), long(block[2]),
      *static_cast<char *>(args[1]),  long(*static_cast<double *>(args[2])),
  };
  queue.submit([&](sycl::handler &handler) {
    handler.host_task([=] { std::copy(seen.begin(), seen.end(), out); });
  });
}

// (int *calls, int kind)
MODULE_FUNCTION(fail) {
  ++**static_cast<int **>(args[0]);
  switch (*static_cast<int *>(args[1])) {
    case 0: throw std::runtime_error("out of cheese");
    case 1: throw sycl::exception(sycl::errc::nd_range, "bad range");
    case 2: throw 42;
  }
}

MODULE_FUNCTION(fail_later) {
  queue.submit([&](sycl::handler &handler) {
    handler.host_task([] { throw std::runtime_error("too late"); });
  });
}

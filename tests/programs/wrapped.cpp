// Leaks through Khronos's C++ bindings.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

namespace solver {
__attribute__((noinline)) cl::Buffer *allocate(const cl::Context &context) {
  return new cl::Buffer(context, CL_MEM_READ_WRITE, 4096); /* leak */
}
} // namespace solver

int main() { return !solver::allocate(cl::Context(CL_DEVICE_TYPE_ALL)); }

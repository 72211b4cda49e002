// Sums in local memory behind a user event, and is notified of completion through a callback.
#include <future>
#include <numeric>
#include <vector>

#include "check.h"

static void CL_CALLBACK set_promise(cl_event, cl_int status, void *promise) {
  static_cast<std::promise<cl_int> *>(promise)->set_value(status);
}

int main() {
  job j = start_job(R"(
    kernel void sum(global const long *terms, global long *sums, local long *partial) {
      size_t i = get_local_id(0);
      partial[i] = terms[get_global_id(0)];
      for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) partial[i] += partial[i + step];
      }
      if (i == 0) sums[get_group_id(0)] = partial[0];
    })");
  const size_t global = 4096, local = 64;
  std::vector<cl_long> terms(global), sums(global / local);
  std::iota(terms.begin(), terms.end(), cl_long{CL_INT_MAX});
  cl_mem input = pass_buffer(j, 0, terms.data(), terms.size() * sizeof(cl_long));
  cl_mem output = pass_buffer(j, 1, sums.data(), sums.size() * sizeof(cl_long));
  OK(clSetKernelArg(j.kernel, 2, local * sizeof(cl_long), nullptr));

  cl_int status;
  cl_event user_event = clCreateUserEvent(j.context, &status), read;
  OK(status);
  OK(clEnqueueNDRangeKernel(j.queue, j.kernel, 1, nullptr, &global, &local, 1, &user_event, nullptr));
  OK(clEnqueueReadBuffer(j.queue, output, CL_FALSE, 0, sums.size() * sizeof(cl_long), sums.data(), 0, nullptr, &read));
  static std::promise<cl_int> done;
  auto result = done.get_future();
  OK(clSetEventCallback(read, CL_COMPLETE, set_promise, &done));
  OK(clFlush(j.queue));
  CHECK(sums[0] == 0);
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  CHECK(result.get() == CL_COMPLETE);
  for (size_t group = 0; group < sums.size(); group++) {
    auto first = terms.begin() + group * local;
    CHECK(sums[group] == std::accumulate(first, first + local, cl_long{0}));
  }

  OK(clFinish(j.queue));
  for (cl_event event : {user_event, read}) OK(clReleaseEvent(event));
  for (cl_mem buffer : {input, output}) OK(clReleaseMemObject(buffer));
  finish_job(j);
}

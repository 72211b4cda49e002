// A device class over clshim.h, for C++11 and later. SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef CLSHIM_HPP
#define CLSHIM_HPP

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "clshim.h"

namespace clshim {

/// What a failure throws. Without exceptions, it is printed and the application aborts.
class error : public std::runtime_error {
 public:
  error(cl_int status, const std::string &what)
      : std::runtime_error(what + ": OpenCL error " + std::to_string(status)), status_(status) {}
  cl_int status() const { return status_; }

 private:
  cl_int status_;
};

namespace detail {

inline void check(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
#ifdef __cpp_exceptions
  throw error(status, what);
#else
  std::fprintf(stderr, "%s\n", error(status, what).what());
  std::abort();
#endif
}

inline std::vector<std::string> strings(clshim_names names) {
  return std::vector<std::string>(names.items, names.items + names.count);
}

template <class T>
void query(const clshim_device *device, cl_device_info name, std::vector<T> &values) {
  static_assert(std::is_trivially_copyable<T>::value, "a query returns plain values");
  static_assert(!std::is_same<T, bool>::value, "query cl_bool");
  size_t count = 0;
  check(clshim_device_query(device, name, sizeof(T), 0, nullptr, &count), "clshim::device::info");
  values.resize(count);
  check(clshim_device_query(device, name, sizeof(T), count, values.data(), nullptr), "clshim::device::info");
}

template <class T>
void query(const clshim_device *device, cl_device_info name, T &value) {
  std::vector<T> values;
  query(device, name, values);
  check(values.size() == 1 ? CL_SUCCESS : CL_INVALID_ARG_SIZE, "clshim::device::info");
  value = values[0];
}

inline void query(const clshim_device *device, cl_device_info name, std::string &text) {
  std::vector<char> letters;
  query(device, name, letters);
  text.assign(letters.begin(), std::find(letters.begin(), letters.end(), '\0'));
}

inline void query(const clshim_device *device, cl_device_info name, bool &truth) {
  cl_bool value;
  query(device, name, value);
  truth = value != CL_FALSE;
}

}  // namespace detail

/// A device. It is as cheap to copy as a pointer, and may be used from any thread.
class device {
 public:
  explicit device(const clshim_device &described) : d_(&described) {}
  /// Fails for a sub-device.
  explicit device(cl_device_id id) : d_(clshim_device_of(id)) {
    detail::check(d_ ? CL_SUCCESS : CL_INVALID_DEVICE, "clshim::device");
  }

  cl_device_id id() const { return d_->id; }
  /// Its index in `devices()`, whichever filter has matched it.
  cl_uint index() const { return d_->index; }

  std::string name() const { return d_->name; }
  std::string vendor() const { return d_->vendor; }
  cl_device_type type() const { return d_->device_type; }
  std::string version() const { return d_->version; }
  cl_uint version_major() const { return d_->version_major; }
  cl_uint version_minor() const { return d_->version_minor; }

  cl_platform_id platform_id() const { return d_->platform->id; }
  std::string platform_name() const { return d_->platform->name; }
  std::string platform_vendor() const { return d_->platform->vendor; }
  std::string platform_version() const { return d_->platform->version; }
  std::string platform_profile() const { return d_->platform->profile; }
  std::vector<std::string> platform_extensions() const { return detail::strings(d_->platform->extensions); }
  bool platform_has_extension(const std::string &name) const { return clshim_has(d_->platform->extensions, name.c_str()); }

  bool available() const { return clshim_device_is_available(d_); }
  bool compiler_available() const { return d_->compiler_available; }
  bool linker_available() const { return d_->linker_available; }
  cl_uint address_bits() const { return d_->address_bits; }
  size_t max_work_group_size() const { return d_->max_work_group_size; }
  std::vector<size_t> max_work_item_sizes() const {
    return std::vector<size_t>(d_->max_work_item_sizes, d_->max_work_item_sizes + d_->max_work_item_dimensions);
  }
  bool out_of_order_on_host() const { return d_->out_of_order_on_host; }
  bool out_of_order_on_device() const { return d_->out_of_order_on_device; }

  std::vector<std::string> extensions() const { return detail::strings(d_->extensions); }
  bool has_extension(const std::string &name) const { return clshim_has(d_->extensions, name.c_str()); }
  std::vector<std::string> built_in_kernels() const { return detail::strings(d_->built_in_kernels); }
  bool has_built_in_kernel(const std::string &name) const { return clshim_has(d_->built_in_kernels, name.c_str()); }

  /// Any query, as a value, a `bool`, a `std::string` or a `std::vector`. A type of the wrong size fails.
  template <class T>
  T info(cl_device_info name) const {
    T value;
    detail::query(d_, name, value);
    return value;
  }

  /// The attached queue, which all copies share; a new one if there is none. Do not release it.
  cl_command_queue queue() const {
    cl_command_queue queue;
    detail::check(clshim_device_queue(d_, &queue), "clshim::device::queue");
    return queue;
  }
  /// Retains `queue`, and releases the one that was attached. `nullptr` only detaches.
  void attach(cl_command_queue queue) const {
    detail::check(clshim_device_attach_queue(d_, queue), "clshim::device::attach");
  }

  friend bool operator==(device a, device b) { return a.d_ == b.d_; }
  friend bool operator!=(device a, device b) { return a.d_ != b.d_; }
  friend bool operator<(device a, device b) { return a.index() < b.index(); }

 private:
  const clshim_device *d_;
};

/// The devices that `filter` accepts, in its order. It is written like `CLSHIM_DEVICES`.
inline std::vector<device> devices(const std::string &filter = "") {
  if (const char *message = clshim_filter_error(filter.c_str())) detail::check(CL_INVALID_VALUE, message);
  cl_uint count = 0;
  detail::check(clshim_list_devices(filter.c_str(), 0, nullptr, &count), "clshim::devices");
  std::vector<const clshim_device *> list(count);
  detail::check(clshim_list_devices(filter.c_str(), count, list.data(), nullptr), "clshim::devices");
  std::vector<device> found;
  for (const clshim_device *described : list) found.emplace_back(*described);
  return found;
}

/// The devices for which `accepts(device)` is true.
template <class Predicate>
std::vector<device> devices_if(Predicate accepts) {
  std::vector<device> found;
  for (device candidate : devices())
    if (accepts(candidate)) found.push_back(candidate);
  return found;
}

}  // namespace clshim

namespace std {
template <>
struct hash<clshim::device> {
  size_t operator()(clshim::device device) const { return device.index(); }
};
}  // namespace std

#endif

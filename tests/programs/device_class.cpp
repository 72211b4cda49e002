// The device class. `real` compares it with the driver's query results; the others need their fakes.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clshim.hpp>
#include <iostream>
#include <sstream>
#include <thread>
#include <unordered_set>

#define CHECK(condition) ((condition) || (std::cout << "line " << __LINE__ << ": " #condition "\n", std::exit(1), true))
using clshim::device;
using clshim::devices;
using Names = std::vector<std::string>;

template <class Work>
static cl_int get_error_status(Work work) {
  try {
    work();
  } catch (const clshim::error &error) {
    return error.status();
  }
  return CL_SUCCESS;
}

template <class T>
static T query_info(device it, cl_device_info name) {
  T value{};
  clGetDeviceInfo(it.id(), name, sizeof value, &value, nullptr);
  return value;
}

struct Text { char characters[16384]; };
static std::string query_text(device it, cl_device_info name) { return query_info<Text>(it, name).characters; }

static std::string query_platform_text(device it, cl_platform_info name) {
  Text value{};
  clGetPlatformInfo(it.platform_id(), name, sizeof value, &value, nullptr);
  return value.characters;
}

static Names split_words(std::string text) {
  std::replace(text.begin(), text.end(), ';', ' ');
  std::istringstream stream(text);
  Names found;
  for (std::string word; stream >> word;) found.push_back(word);
  return found;
}

static void check_against_driver(device it) {
  CHECK(it == device(it.id()) && it == devices()[it.index()] && it.available());
  CHECK(it.name() == query_text(it, CL_DEVICE_NAME) && it.vendor() == query_text(it, CL_DEVICE_VENDOR));
  CHECK(it.type() == query_info<cl_device_type>(it, CL_DEVICE_TYPE) && it.version() == query_text(it, CL_DEVICE_VERSION));
  CHECK(split_words(it.version())[1] == std::to_string(it.version_major()) + "." + std::to_string(it.version_minor()));
  CHECK(it.platform_id() == query_info<cl_platform_id>(it, CL_DEVICE_PLATFORM));
  CHECK(it.platform_name() == query_platform_text(it, CL_PLATFORM_NAME) && it.platform_vendor() == query_platform_text(it, CL_PLATFORM_VENDOR));
  CHECK(it.platform_version() == query_platform_text(it, CL_PLATFORM_VERSION) && it.platform_profile() == "FULL_PROFILE");
  CHECK(it.platform_extensions() == split_words(query_platform_text(it, CL_PLATFORM_EXTENSIONS)));
  CHECK(it.platform_has_extension("cl_khr_icd") && !it.platform_has_extension("cl_khr"));
  CHECK(it.compiler_available() && it.linker_available() && it.address_bits() == query_info<cl_uint>(it, CL_DEVICE_ADDRESS_BITS));
  CHECK(it.max_work_group_size() == query_info<size_t>(it, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  CHECK(it.max_work_item_sizes().size() == 3 && it.max_work_item_sizes() == it.info<std::vector<size_t>>(CL_DEVICE_MAX_WORK_ITEM_SIZES));
  CHECK(it.out_of_order_on_host() == (query_info<cl_ulong>(it, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & 1));
  CHECK(it.out_of_order_on_device() == (it.version_major() >= 2 && query_info<cl_ulong>(it, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES) & 1));
  CHECK(it.extensions() == split_words(query_text(it, CL_DEVICE_EXTENSIONS)) && it.built_in_kernels() == split_words(query_text(it, CL_DEVICE_BUILT_IN_KERNELS)));
  CHECK(it.info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS) == query_info<cl_uint>(it, CL_DEVICE_MAX_COMPUTE_UNITS));
  CHECK(it.info<std::string>(CL_DRIVER_VERSION) == query_text(it, CL_DRIVER_VERSION) && it.info<bool>(CL_DEVICE_AVAILABLE));
  CHECK(get_error_status([&] { it.info<cl_uint>(CL_DEVICE_GLOBAL_MEM_SIZE); }) == CL_INVALID_ARG_SIZE);
  CHECK(get_error_status([&] { it.info<std::string>(CL_DEVICE_ADDRESS_BITS); }) == CL_INVALID_ARG_SIZE);
  CHECK(get_error_status([&] { it.info<size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES); }) == CL_INVALID_ARG_SIZE);
  CHECK(get_error_status([&] { it.info<cl_uint>(0x7777); }) == CL_INVALID_VALUE);
  CHECK(clFinish(it.queue()) == CL_SUCCESS);
  it.attach(nullptr);
  std::cout << it.platform_name() << ": " << it.version_major() << "." << it.version_minor() << ", out of order "
            << it.out_of_order_on_host() << it.out_of_order_on_device() << ", " << it.extensions().size()
            << " extensions, " << it.built_in_kernels().size() << " built-in kernels\n";
}

static void check_names(device it) {
  CHECK(it.extensions() == (Names{"cl_khr_icd", "cl_khr_fp16"}) && it.built_in_kernels() == (Names{"add.i8", "mul"}));
  CHECK(it.has_extension("cl_khr_fp16") && it.has_built_in_kernel("mul"));
  CHECK(!it.has_extension("cl_khr_fp1") && !it.has_extension("khr_icd") && !it.has_extension("") && !it.has_built_in_kernel("add"));
  CHECK(!it.linker_available() && it.max_work_item_sizes().empty());
  std::cout << it.version_major() << "." << it.version_minor() << " " << it.out_of_order_on_host() << it.out_of_order_on_device() << "\n";
}

static cl_uint get_reference_count(cl_command_queue queue) {
  cl_uint count = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, nullptr);
  return count;
}

static void check_queues(device first, device second) {
  CHECK(first != second && first < second && (std::unordered_set<device>{first, second, first}).size() == 2);
  CHECK(clshim::devices_if([](device it) { return it.type() & CL_DEVICE_TYPE_CPU; }) == std::vector<device>{second});
  CHECK(get_error_status([] { device{cl_device_id{}}; }) == CL_INVALID_DEVICE);
  cl_command_queue created = nullptr;
  std::thread other([&] { created = devices()[0].queue(); });
  cl_command_queue same = first.queue();
  other.join();
  CHECK(created == same && created != second.queue());
  CHECK(get_error_status([&] { second.attach(created); }) == CL_INVALID_DEVICE);
  first.attach(created);
  CHECK(get_reference_count(created) == 1);
  cl_device_id id = first.id();
  cl_command_queue own = clCreateCommandQueue(clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr), id, 0, nullptr);
  first.attach(own);
  CHECK(first.queue() == own && get_reference_count(own) == 2);
  first.attach(nullptr);
  CHECK(get_reference_count(own) == 1);
}

static void list_devices(const char *filter) {
  try {
    for (device it : devices(filter)) std::cout << it.index() << "=" << it.name() << ",";
  } catch (const clshim::error &error) {
    std::cout << error.what();
  }
  std::cout << "\n";
}

int main(int count, char **arguments) {
  std::string name = arguments[1];
  if (name == "real") for (device it : devices()) check_against_driver(it);
  if (name == "names") check_names(devices().at(0));
  if (name == "queues") check_queues(devices().at(0), devices().at(1));
  if (name == "list") std::for_each(arguments + 2, arguments + count, list_devices);
  if (name == "trace") {
    device it = devices().at(0);
    CHECK(it.available() && it.info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS) == 1 && it.queue() == it.queue());
    it.attach(nullptr);
  }
}

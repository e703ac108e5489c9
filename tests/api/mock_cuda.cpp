// Stands in for the libcuda of a driver from the time of CUDA 10.2. It starts only if MOCK_CUDA_DEVICE is set, and then
// has that one device: "jetson", or "fastest" for the second of mock_nvml.cpp's cards.

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr const char* device_variable = "MOCK_CUDA_DEVICE";
constexpr int no_device = 100;

bool is_jetson() { return std::getenv(device_variable) == std::string_view("jetson"); }

int give_text(char* to, int length, const char* text) { return std::snprintf(to, length, "%s", text) < 0 ? 1 : 0; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
extern "C" {

int cuDriverGetVersion(int* version) {
  *version = 10020;
  return 0;
}

int cuInit(unsigned /*flags*/) { return std::getenv(device_variable) != nullptr ? 0 : no_device; }

int cuDeviceGet(int* device, int index) {
  *device = index;
  return index == 0 ? 0 : no_device;
}

int cuDeviceGetName(char* name, int length, int /*device*/) {
  return give_text(name, length, is_jetson() ? "Orin" : "NVIDIA Card That Is In No Catalogue");
}

int cuDeviceGetPCIBusId(char* address, int length, int /*device*/) {
  return give_text(address, length, is_jetson() ? "0000:00:00.0" : "0000:02:00.0");
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  *bytes = size_t{is_jetson() ? 7620U : 20200U} << 20;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  switch (attribute) {
    case 16: *value = is_jetson() ? 8 : 48; return 0;  // multiprocessors
    case 18: *value = is_jetson() ? 1 : 0; return 0;   // integrated
    case 75: *value = 8; return 0;                     // compute capability
    case 76: *value = is_jetson() ? 7 : 9; return 0;
    default: return 1;
  }
}
}
// NOLINTEND(readability-identifier-naming)

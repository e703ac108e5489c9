// Stands in for the driver's libnvidia-ml, on a computer with two cards of which the first drives a display.

#include <unistd.h>

#include <cstdio>
#include <iterator>

namespace {

constexpr unsigned long long mebibyte = 1 << 20;
constexpr int invalid_argument = 2;

struct Card {
  const char* name;
  int major;
  int minor;
  unsigned long long total_bytes;
  unsigned long long free_bytes;
};

constexpr Card cards[] = {{"NVIDIA GeForce GTX 1060 6GB", 6, 1, 6144 * mebibyte, 5000 * mebibyte},
                          {"NVIDIA Card That Is In No Catalogue", 8, 9, 20480 * mebibyte, 20000 * mebibyte}};

struct Process {
  unsigned id;
  unsigned long long bytes;
  unsigned instances[2];
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVML's
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return std::snprintf(version, length, "440.33") < 0 ? invalid_argument : 0;
}

int nvmlSystemGetCudaDriverVersion(int* version) {
  *version = 10020;
  return 0;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const Card* card, unsigned* count, Process* processes) {
  *count = card == &cards[0] ? 1 : 0;
  processes[0] = {static_cast<unsigned>(getppid()), 1100 * mebibyte, {}};
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) {
  if (index >= std::size(cards)) return invalid_argument;
  *card = &cards[index];
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, const Card** card) {
  unsigned bus = 0;
  return std::sscanf(address, "0000:%x:", &bus) == 1 ? nvmlDeviceGetHandleByIndex_v2(bus - 1, card) : invalid_argument;
}

int nvmlDeviceGetName(const Card* card, char* name, unsigned length) {
  return std::snprintf(name, length, "%s", card->name) < 0 ? invalid_argument : 0;
}

int nvmlDeviceGetMemoryInfo(const Card* card, unsigned long long* total_free_used) {
  total_free_used[0] = card->total_bytes;
  total_free_used[1] = card->free_bytes;
  total_free_used[2] = card->total_bytes - card->free_bytes;
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(const Card* card, int* major, int* minor) {
  *major = card->major;
  *minor = card->minor;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

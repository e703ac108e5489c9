// Stands in for the libcuda of a driver from the time of CUDA 10.2.

// NOLINTNEXTLINE(readability-identifier-naming): the name is CUDA's
extern "C" int cuDriverGetVersion(int* version) {
  *version = 10020;
  return 0;
}

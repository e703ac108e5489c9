// Preloaded, it kills the process in place of its rename number $FATAL_RENAME.

#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

int counted_rename(const char* from, const char* to) __asm__("rename");

int counted_rename(const char* from, const char* to) {
  static std::atomic<long> count = 0;
  const char* fatal = std::getenv("FATAL_RENAME");
  if (fatal != nullptr && ++count == std::strtol(fatal, nullptr, 10)) std::raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

// Preloaded, it makes every folder a mounted drive that has no locks, and whose syncs fail with $SYNC_ERRNO.

#include <cerrno>
#include <cstdlib>

extern "C" {

int flock(int /*descriptor*/, int /*operation*/) {
  errno = ENOLCK;
  return -1;
}

int fsync(int /*descriptor*/) {
  const char* number = std::getenv("SYNC_ERRNO");
  errno = number != nullptr ? static_cast<int>(std::strtol(number, nullptr, 10)) : ENOTSUP;
  return -1;
}
}

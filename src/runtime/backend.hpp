#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "kernels/addresses.hpp"
#include "plan/device_model.hpp"
#include "plan/plan.hpp"
#include "runtime/crossing.hpp"
#include "runtime/exchanges.hpp"

namespace snugnet {

struct BackendSettings {
  int device_index = 0;
  bool deterministic = false;   // the same bits in every run, and no TF32
  bool force_fallback = false;  // no convolution goes to cuDNN, as under SNUGNET_FORCE_FALLBACK=1
  bool guest = false;           // another framework works on the device, so its context's limits stay as they are
};

/// Memory on the device or the host, which returns itself.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Marks a point in the backend's queue.
class Fence {
 public:
  virtual ~Fence() = default;

  virtual void record() = 0;
  /// Returns once all that was queued before the last record() is done.
  virtual void wait() = 0;
};

/// Queues a routine's calls.
using Program = std::function<void()>;

/// What other processes hold of a device's memory.
struct Crowd {
  Bytes bytes = 0;
  std::string who;
};

/// A device with one queue of work. Its kernels are handed their memory, and never allocate.
class Backend : public DeviceModel {
 public:
  /// What the process holds now, as --memory counts it.
  virtual Bytes used_bytes() const = 0;
  /// Whether that is an estimate, because the driver gives no figure for each process.
  virtual bool estimates_use() const { return false; }
  virtual Crowd crowd() const { return {}; }

  /// With their versions, for people.
  virtual std::string libraries() const = 0;

  /// Zeroed memory. Called once in a run.
  virtual Memory allocate_arena(Bytes bytes) = 0;
  /// Host memory that copies can use while the host goes on, and that kernels can reach. Throws NoPinnedMemory.
  virtual Memory allocate_pinned(Bytes bytes) = 0;

  /// The routine and the addresses must outlive the program. It may try calls out, and so spoil their outputs.
  virtual Program compile(const Routine& routine, const Addresses& addresses) = 0;

  /// All ranks call it, before they plan, so that the memory which it takes is counted. The team must outlive the
  /// backend.
  virtual void join(Team& team) = 0;
  /// As compile(), once joined. All ranks compile and run such programs in the same order.
  virtual Program compile_shared(const Routine& routine, const Addresses& addresses,
                                 std::span<const Exchange> exchanges) = 0;

  /// For measuring: the program runs one call at a time, waits for the last, and adds each one's time to `seconds`.
  virtual Program compile_timed(const Routine& routine, const Addresses& addresses, std::span<double> seconds) = 0;

  /// Queues a copy between the host and the arena, in either direction.
  virtual void copy(void* to, const void* from, Bytes bytes) = 0;

  /// The same towards the arena, but the bytes may cross into `inbox` while earlier work is still running. Nothing
  /// else may use the inbox.
  virtual void copy_through(void* /*inbox*/, void* to, const void* from, Bytes bytes) { copy(to, from, bytes); }

  virtual std::unique_ptr<Fence> make_fence() = 0;

  /// Queues copies to and from a caller's tensors on this device.
  virtual void cross(std::span<const Crossing> crossings) = 0;

  /// What `work` queues runs as if it were in the caller's stream, whose handle is given.
  virtual void in_stream(void* /*stream*/, const std::function<void()>& work) { work(); }
};

/// The device or its backend is not there, as opposed to being broken or full.
class NoSuchDevice : public Error {
 public:
  using Error::Error;
};

/// The system may lock far less memory than it has, as under WSL.
class NoPinnedMemory : public Error {
 public:
  using Error::Error;
};

/// Ordinary host memory, zeroed and aligned for any vector unit. Throws DoesNotFit.
Memory allocate_on_host(Bytes bytes);

/// Loads the backend module `kind`: "cpu" or "cuda".
std::unique_ptr<Backend> open_backend(const std::string& kind, const BackendSettings& settings);

/// What each module exports.
extern "C" __attribute__((visibility("default"))) Backend* snugnet_create_backend(const BackendSettings& settings);

}  // namespace snugnet

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/inputs.hpp"
#include "base/host_memory.hpp"
#include "base/workers.hpp"
#include "cards/card_costs.hpp"
#include "job/devices.hpp"
#include "job/job.hpp"
#include "runtime/installed_cards.hpp"
#include "train/tiny_run.hpp"

namespace snugnet {
namespace {

using Status = Diagnosis::Status;

class Doctor {
 public:
  explicit Doctor(JobSettings settings) : settings_(std::move(settings)) {}

  DoctorResult run() {
    const std::optional<int> gpu = chosen_gpu(settings_);
    const bool any_device = wants_any_device(settings_);
    examine_host();
    if (any_device || !gpu) examine_device("cpu", 0);
    if (gpu) examine_gpus(*gpu, any_device);
    result_.ok = std::ranges::count(result_.checks, Status::failed, &Diagnosis::status) == 0;
    return std::move(result_);
  }

 private:
  void add(std::string topic, Status status, std::string finding, std::string mend = "") {
    result_.checks.push_back({std::move(topic), status, std::move(finding), std::move(mend)});
  }

  /// The mend of an Error stands on its last line.
  void add(std::string topic, Status status, const Error& error, std::string_view usual_mend = "") {
    const std::string message = error.what();
    const size_t end = message.rfind("\n  ");
    add(std::move(topic), status, message.substr(0, end),
        end == std::string::npos ? std::string(usual_mend) : message.substr(end + 3));
  }

  void examine_host() {
    constexpr Bytes little = 2 * gibibyte;
    const Bytes available = available_host_memory();
    const Bytes total = total_host_memory();
    const bool limited = total < installed_host_memory();
    const std::string finding = fmt::format(
        "{} free of {}{}; {} cores", format_bytes(available), format_bytes(total),
        limited ? fmt::format(", the container's limit ({} installed)", format_bytes(installed_host_memory()))
                : ", with no container's limit below that",
        usable_cores());
    if (available >= little) return add("host memory", Status::ok, finding);
    add("host memory", Status::warning, finding,
        limited ? "Larger models need more. Raise the limit, as with `docker run --memory` or `sbatch --mem`."
                : "Larger models need more. Close other programs; under WSL, raise `memory` in .wslconfig.");
  }

  void examine_gpus(int first, bool all) {
    const std::optional<InstalledDriver> driver = installed_driver();
    const bool expects_gpu = !all || driver || machine_has_gpu();
    if (driver) {
      add("driver", Status::ok,
          fmt::format("{}, for CUDA up to {}.{}", driver->version, driver->cuda / 1000, driver->cuda % 1000 / 10));
    } else if (!expects_gpu) {
      return add("driver", Status::warning, "there is no NVIDIA driver, so Snugnet plans and trains on the CPU",
                 "If there is an NVIDIA card, install its driver. Start a container with `--gpus all`. On Colab, "
                 "choose a runtime with a GPU.");
    } else {
      add("driver", Status::warning, "its library libnvidia-ml is missing or does not answer",
          "If nvidia-smi fails too, install the driver again and restart the computer.");
    }
    for (int index = first; index == first || (all && installed_card(index)); ++index) {
      if (const std::optional<InstalledCard> card = installed_card(index); card && !examine_card(index, *card))
        continue;
      examine_device("cuda", index);
    }
  }

  /// Returns whether this build may have kernels for it.
  bool examine_card(int index, const InstalledCard& installed) {
    const auto& [card, holders] = installed;
    const std::string id = fmt::format("cuda:{}", index);
    const bool supported = is_supported(card);
    if (supported) {
      add(id, Status::ok, fmt::format("{}, compute capability {:.1f}", card.name, card.capability / 10.0));
    } else {
      add(id, Status::failed, too_old(card), how_to_build_for(card.capability));
    }
    if (card.integrated) {
      add(id + " memory", Status::ok, "it shares the host's, so nothing is offloaded");
      return supported;
    }
    const bool crowded = card.usable_bytes < card.total_bytes / 2;
    add(id + " memory", crowded ? Status::warning : Status::ok,
        fmt::format("{} free of {}{}", format_bytes(card.usable_bytes), format_bytes(card.total_bytes),
                    crowded || !holders.empty() ? "; the rest is held by " + describe(holders) : ""),
        crowded ? "Stop one of them, if it is yours. Snugnet plans for what is free." : "");
    return supported;
  }

  void examine_device(const std::string& kind, int index) {
    const std::string id = kind == "cpu" ? kind : fmt::format("{}:{}", kind, index);
    std::string topic = id + " backend";
    try {
      std::unique_ptr<Backend> backend = open_backend(kind, {index});
      add(topic, Status::ok, fmt::format("{}, with kernels for the {}", backend->libraries(), backend->device().name));
      if (kind != "cpu") examine_driver_features(id, *backend);
      topic = id + " step";
      examine_training(topic, std::move(backend));
    } catch (const Error& error) {
      add(topic, Status::failed, error, "Update the driver and cuDNN. If that does not help, please report this.");
    }
  }

  void examine_driver_features(const std::string& id, Backend& backend) {
    constexpr Bytes usual_need = 256 * mebibyte;
    if (backend.estimates_use()) {
      add(id + " figures", Status::warning, no_figure_for_each_process,
          "Nothing need be done. Keep other programs from growing on the card while a run starts.");
    }
    try {
      backend.allocate_pinned(usual_need);
      add(id + " pinned", Status::ok, fmt::format("{} of host memory could be pinned", format_bytes(usual_need)));
    } catch (const NoPinnedMemory& refusal) {
      add(id + " pinned", Status::warning, refusal,
          "Training goes on without it, but more slowly and with no offloading. Under WSL, `wsl --update` may help.");
    }
  }

  void examine_training(const std::string& topic, std::unique_ptr<Backend> backend) {
    const auto [first_loss, loss, iterations, precision] =
        train_tiny_model(DeviceContext(std::move(backend), {.precision = settings_.precision}));
    const std::string finding = fmt::format("in {} iterations in {}, the loss went from {:.3g} to {:.3g}", iterations,
                                            precision, first_loss, loss);
    if (loss < first_loss / 2) return add(topic, Status::ok, finding);
    add(topic, Status::failed, finding,
        "It should at least halve. Try --precision fp32, and please report this with the rest of this list.");
  }

  JobSettings settings_;
  DoctorResult result_;
};

}  // namespace

DoctorResult doctor(const Options& options) { return Doctor(job_settings(options)).run(); }

}  // namespace snugnet

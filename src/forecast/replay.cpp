#include "forecast/replay.hpp"

#include <fmt/core.h>

#include <utility>

#include "forecast/ledger.hpp"

namespace snugnet {
namespace {

using enum LayerKind;
using enum Allocation::Kind;

constexpr Bytes float_bytes = 4;
constexpr Bytes half_float_bytes = 2;
constexpr Bytes unlimited = INT64_MAX;

Bytes total_bytes(const Ledger::Entries& entries) {
  Bytes total = 0;
  for (const Ledger::Entry& entry : entries) total += entry.allocation.bytes;
  return total;
}

bool holds(const Ledger::Entries& entries, Allocation::Kind kind) {
  return std::ranges::any_of(entries, [kind](const Ledger::Entry& entry) { return entry.allocation.kind == kind; });
}

/// The layers whose delta another than the next layer adds to, and so is never shared.
std::vector<bool> keeping_delta(const DarknetOutline& outline) {
  std::vector<bool> keeps;
  for (const OutlineLayer& layer : outline.layers) {
    const LayerKind kind = layer.kind;
    const bool frozen = std::ssize(keeps) < outline.frozen_layers;
    keeps.push_back(kind == cost || kind == softmax || kind == dropout || kind == empty ||
                    (layer.target_values > 0 && kind != detection));
    if (frozen && (kind == route || kind == shortcut)) continue;
    for (const int source : layer.sources) {
      keeps[source] = true;
      if (kind == shortcut) break;
    }
  }
  return keeps;
}

/// One of Darknet's networks on the device. With -map there are two.
class Net {
 public:
  /// As Darknet reads the model file.
  Net(const DarknetOutline& outline, const DarknetRun& run, const Card& card, const CudnnWorkspace& cudnn,
      Bytes free_bytes, Ledger& ledger)
      : outline_(outline),
        run_(run),
        cudnn_(cudnn),
        ledger_(ledger),
        free_bytes_(free_bytes),
        pjreddie_(run.fork == Fork::pjreddie),
        uses_half_(run.build == Build::half && card.capability >= 70),
        images_(images_at_once(outline, run)),
        saving_level_(run.inference || pjreddie_ ? 0 : outline.optimized_memory),
        shapes_(outline_shapes(outline, outline.input.size())),
        layers_(outline.layers.size()) {
    Bytes workspace_bytes = 0;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) workspace_bytes = std::max(workspace_bytes, build(layer));
    settle_deltas();
    if (uses_half_) stage_half_floats(1, [](int) { return true; });
    allocate_shared(workspace_bytes);
  }

  /// The first step takes its input, and fp16 buffers for a whole mini-batch if any layer runs in fp16.
  void step() {
    if (run_.inference && !pjreddie_) return;
    ledger_.allocate(shared_, {input, float_bytes * tensor_values(shapes_.front().input)});
    ledger_.allocate(shared_, {input, float_bytes * images_ * target_values(outline_, run_, shapes_.back().output)});
    if (uses_half_) stage_half_floats(images_, [this](int layer) { return runs_in_half(layer); });
  }

  void resize(std::vector<LayerShapes> shapes) {
    const std::vector<LayerShapes> old = std::exchange(shapes_, std::move(shapes));
    ledger_.free(shared_);
    Bytes workspace_bytes = 0;
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
      const Shape& now = shapes_[layer].input;
      const bool grew = now.width > old[layer].input.width || now.height > old[layer].input.height;
      if (grew || pjreddie_ || outline_.layers[layer].kind != convolutional) {
        ledger_.free_if(layers_[layer], std::mem_fn(&Allocation::grows_with_image));
        for (const Allocation& allocation : allocations_of(layer, true)) {
          if (allocation.grows_with_image()) ledger_.allocate(layers_[layer], allocation);
        }
      }
      // Only here does Darknet turn down a workspace of half the card.
      workspace_bytes = std::max(workspace_bytes, workspace_of(layer, shapes_, std::min(limit(), free_bytes_ / 2)));
    }
    allocate_shared(workspace_bytes);
  }

  /// Validation borrows the training network's layers, all but the last.
  void free_for_validation() {
    for (Ledger::Entries& layer : std::span(layers_).first(layers_.size() - 1)) ledger_.free(layer);
  }

  /// What the workspace would be at these shapes on an empty card.
  Bytes wanted_workspace(std::span<const LayerShapes> shapes) const {
    Bytes most = 0;
    for (int layer = 0; layer < std::ssize(layers_); ++layer)
      most = std::max(most, workspace_of(layer, shapes, free_bytes_ / 2));
    return most;
  }

  std::vector<Bytes> bytes_by_layer() const {
    std::vector<Bytes> bytes(layers_.size());
    std::ranges::transform(layers_, bytes.begin(), total_bytes);
    return bytes;
  }

  Bytes pinned_bytes() const { return saving_level_ >= 2 ? std::max(8 * gibibyte, round_up(pinned_, gibibyte)) : 0; }

 private:
  bool is_trained(int layer) const { return pjreddie_ || (!run_.inference && layer >= outline_.frozen_layers); }
  int64_t tensor_values(const Shape& shape) const { return checked_product({images_, values_in(shape)}); }
  Making making(int layer, bool resizing) const { return {run_, images_, is_trained(layer), outline_.adam, resizing}; }

  std::vector<Allocation> allocations_of(int layer, bool resizing) const {
    return layer_allocations(outline_.layers[layer], shapes_[layer], making(layer, resizing));
  }

  Bytes workspace_of(int layer, std::span<const LayerShapes> shapes, Bytes most) const {
    return layer_workspace(outline_.layers[layer], shapes[layer], making(layer, false), cudnn_, most);
  }

  /// An algorithm must fit into what is free as its layer is made, although later layers take their share first.
  Bytes limit() const { return pjreddie_ ? 2'000'000'000 : free_bytes_ - ledger_.held_bytes(); }

  /// Returns the workspace that the layer needs.
  Bytes build(int layer) {
    Ledger::Entries& own = layers_[layer];
    for (const Allocation& allocation : allocations_of(layer, false)) ledger_.allocate(own, allocation);
    const int64_t level = is_trained(layer) ? saving_level_ : 0;
    if (level >= 2) pinned_ += ledger_.free(own, output) + ledger_.free(own, saved);
    if (level == 1 || level == 3) ledger_.free(own, delta);
    return workspace_of(layer, shapes_, std::min(limit(), level >= 2 ? outline_.workspace_limit + 1 : unlimited));
  }

  /// Gives frozen layers the deltas that trained ones add to. Under optimized_memory the others share two buffers.
  void settle_deltas() {
    if (run_.inference || pjreddie_) return;
    const std::vector<bool> keeps = keeping_delta(outline_);
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
      Ledger::Entries& own = layers_[layer];
      const Bytes bytes = float_bytes * tensor_values(shapes_[layer].output);
      if (keeps[layer] && saving_level_ == 3) {
        pinned_ += bytes;
      } else if (keeps[layer]) {
        const bool in_place = outline_.layers[layer].kind == dropout || outline_.layers[layer].kind == empty;
        const bool was_without = saving_level_ == 1 || !is_trained(layer);
        if (!holds(own, delta) && (was_without || !in_place)) ledger_.allocate(own, {delta, bytes});
      } else if (saving_level_ > 0) {
        if (2 * bytes > total_bytes(shared_deltas_)) {
          ledger_.free(shared_deltas_);
          for (int copy = 0; copy < 2; ++copy) ledger_.allocate(shared_deltas_, {delta, bytes});
        }
        ledger_.free(own, delta);
      }
    }
  }

  void allocate_shared(Bytes workspace_bytes) {
    if (!pjreddie_) ledger_.allocate(shared_, {input, float_bytes * tensor_values(shapes_.front().input)});
    if (workspace_bytes > 0) ledger_.allocate(shared_, {workspace, workspace_bytes + float_bytes});
  }

  bool runs_in_half(int index) const {
    const OutlineLayer& layer = outline_.layers[index];
    return layer.kind == convolutional && index > 0 && (outline_.scales_loss || !is_trained(index)) && !layer.xnor &&
           layer.window.width > 1 && layer.groups == 1 && shapes_[index].input.channels % 8 == 0 &&
           layer.channels % 8 == 0;
  }

  /// One buffer for inputs and one for outputs, which grow and never shrink.
  template <class Predicate>
  void stage_half_floats(int64_t images, Predicate counts) {
    for (int layer = 0; layer < std::ssize(layers_); ++layer) {
      if (!counts(layer)) continue;
      for (const bool of_output : {false, true}) {
        Ledger::Entries& buffer = half_staging_[of_output];
        const Shape& shape = of_output ? shapes_[layer].output : shapes_[layer].input;
        const Bytes bytes = half_float_bytes * checked_product({images, values_in(shape)});
        if (bytes <= total_bytes(buffer)) continue;
        ledger_.free(buffer);
        ledger_.allocate(buffer, {workspace, bytes});
      }
    }
  }

  const DarknetOutline& outline_;
  DarknetRun run_;
  const CudnnWorkspace& cudnn_;
  Ledger& ledger_;
  Bytes free_bytes_;  // on the card, before the first allocation
  bool pjreddie_;
  bool uses_half_;
  int64_t images_;
  int64_t saving_level_;  // optimized_memory
  std::vector<LayerShapes> shapes_;
  std::vector<Ledger::Entries> layers_;
  Ledger::Entries shared_;  // the workspace and the inputs
  Ledger::Entries shared_deltas_;
  std::array<Ledger::Entries, 2> half_staging_;
  Bytes pinned_ = 0;
};

std::vector<LayerShapes> shapes_at_drawn(const DarknetOutline& outline, Size size) {
  try {
    return outline_shapes(outline, size);
  } catch (const InputError& misfit) {
    throw InputError(fmt::format("at {}x{}, which `random` draws: {}", size.width, size.height, misfit.what()),
                     "Or set random=0, or a larger resize_step.");
  }
}

}  // namespace

int64_t target_values(const DarknetOutline& outline, const DarknetRun& run, const Shape& last_output) {
  const OutlineLayer& last = outline.layers.back();
  if (run.fork == Fork::pjreddie && last.kind == yolo) return 450;
  if (run.fork == Fork::pjreddie && last.kind == region) return 150;
  return last.target_values > 0 ? last.target_values : values_in(last_output);
}

DarknetPeak replay_darknet(const DarknetOutline& outline, const DarknetRun& run, const Card& card, Appetite appetite,
                           Bytes free_bytes) {
  const CudnnWorkspace cudnn(run, card, appetite);
  Ledger ledger;
  if (run.validates && !run.inference && outline.is_detector()) {
    Net(outline, {run.fork, run.build, true}, card, cudnn, free_bytes, ledger).free_for_validation();
  }
  Net net(outline, run, card, cudnn, free_bytes, ledger);
  const std::vector<Size> sizes = drawn_sizes(outline, run);
  if (sizes.empty() || run.fork == Fork::pjreddie) net.step();
  std::vector<Bytes> by_layer = net.bytes_by_layer();

  // A smaller size raises the peak only if it picks a hungrier algorithm, since convolutions keep their buffers.
  Bytes most_wanted = -1;  // so that the largest size is always played
  for (const Size size : sizes) {
    std::vector<LayerShapes> shapes = shapes_at_drawn(outline, size);
    const Bytes wanted = net.wanted_workspace(shapes);
    if (wanted <= most_wanted) continue;
    most_wanted = wanted;
    net.resize(std::move(shapes));
    net.step();
    std::ranges::transform(by_layer, net.bytes_by_layer(), by_layer.begin(), std::ranges::max);
  }

  DarknetPeak peak = {ledger.most_allocated_bytes(), ledger.most_held_bytes(), {}, by_layer, net.pinned_bytes()};
  for (size_t role = 0; role < ledger.by_role_at_peak().size(); ++role) {
    peak.by_role[static_cast<Role>(role)] = ledger.by_role_at_peak()[role];
  }
  return peak;
}

}  // namespace snugnet

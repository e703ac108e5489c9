#include "backend/cpu/widening.hpp"

namespace snugnet::cpu {

Widening::Widening(const Kernel& kernel, BufferId workspace) : kernel_(kernel) {
  for_each_operand(kernel_, [&](View& view, Access access) {
    if (!is_half(view.type)) return;
    const View wide = {workspace, bytes_, DataType::fp32, view.images, view.shape, view.shape.channels};
    bytes_ += round_up(wide.extent(), cache_line);
    copies_.push_back({view, wide, access});
    view = wide;
  });
}

void Widening::copy_in(const Addresses& at) const {
  for (const Copy& copy : copies_) {
    if (copy.access == Access::write) continue;
    const auto from = at.pixels<uint16_t>(copy.original);
    const auto to = at.pixels<float>(copy.wide);
#pragma omp parallel for
    for (int64_t pixel = 0; pixel < copy.wide.pixels(); ++pixel)
      widen(from[pixel], copy.original.type, to[pixel], to.pitch);
  }
}

void Widening::copy_out(const Addresses& at) const {
  for (const Copy& copy : copies_) {
    if (copy.access == Access::read) continue;
    const auto from = at.pixels<float>(copy.wide);
    const auto to = at.pixels<uint16_t>(copy.original);
#pragma omp parallel for
    for (int64_t pixel = 0; pixel < copy.wide.pixels(); ++pixel)
      narrow(from[pixel], copy.original.type, to[pixel], from.pitch);
  }
}

}  // namespace snugnet::cpu

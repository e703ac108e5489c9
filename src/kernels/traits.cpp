#include "kernels/traits.hpp"

namespace snugnet {

Work work_of(const Kernel& kernel, int64_t channel_tile) {
  Work work;
  for_each_operand(kernel, [&](const View& view, Access access) {
    work.bytes += (access == Access::update ? 2 : 1) * view.elements() * size_of(view.type);
  });
  const auto refine = [&]<class Kind>(const Kind& kind) {
    if constexpr (requires { kind.flops(1); }) work.flops = kind.flops(channel_tile);
    if constexpr (requires { kind.instructions(); }) work.instructions = kind.instructions();
    if constexpr (requires { Kind::launches; }) work.launches = Kind::launches;
  };
  std::visit(refine, kernel);
  return work;
}

std::optional<StreamId> preferred_stream(const Kernel& kernel) {
  const auto stream = []<class Kind>(const Kind& kind) -> std::optional<StreamId> {
    if constexpr (requires { Kind::independent; }) return std::nullopt;
    if constexpr (requires { kind.stream(); }) return kind.stream();
    return StreamId::main;
  };
  return std::visit(stream, kernel);
}

std::optional<Kernel> replay_of(const Kernel& kernel) {
  if (std::visit(
          []<class Kind>(const Kind&) {
            return requires { Kind::runs_once; };
          },
          kernel))
    return std::nullopt;
  const auto replay = [](const auto& kind) -> Kernel {
    if constexpr (requires { kind.replay(); }) return kind.replay();
    return kind;
  };
  const Kernel again = std::visit(replay, kernel);
  int writes = 0;
  int updates = 0;
  for_each_operand(again, [&](const View&, Access access) {
    writes += access == Access::write ? 1 : 0;
    updates += access == Access::update ? 1 : 0;
  });
  return writes == 1 && updates == 0 ? std::optional(again) : std::nullopt;
}

std::optional<Slicing> slicing_of(const Kernel& kernel) {
  const auto slicing = [](const auto& kind) -> std::optional<Slicing> {
    if constexpr (requires { kind.slicing(); }) return kind.slicing();
    return std::nullopt;
  };
  return std::visit(slicing, kernel);
}

std::optional<Kernel> slice_of(const Kernel& kernel, int64_t slice, int64_t slices) {
  if (slices == 1) return kernel;
  const std::optional<Slicing> slicing = slicing_of(kernel);
  if (!slicing || slicing->images % slices != 0) return std::nullopt;
  const int64_t images = slicing->images / slices;
  const auto from = [&](int64_t first_image) {
    const auto cut = [&](const auto& kind) -> Kernel {
      if constexpr (requires { kind.slicing(); }) return kind.slice(first_image, images);
      return kind;
    };
    return std::visit(cut, kernel);
  };
  constexpr Bytes widest_access = 16;
  bool aligned = true;  // if the second slice is, all are
  for_each_operand<const Kernel>(from(images),
                                 [&](const View& view, Access) { aligned &= view.offset % widest_access == 0; });
  return aligned ? std::optional(from(slice * images)) : std::nullopt;
}

Kernel transfer(const View& from, const View& to, bool to_host) { return kernel::Copy{from, to, to_host}; }

}  // namespace snugnet

#include "step/tiles/tiling.hpp"

#include <numeric>

#include "base/overloaded.hpp"
#include "step/tiles/cutter.hpp"

namespace snugnet {
namespace {

Tiles tiles_for(Step& step, const Routine& routine, Bytes tile_bytes) {
  Tiles tiles(step, tile_bytes);
  for (const Call& call : routine.calls) {
    if (const auto* sum = std::get_if<kernel::Accumulate>(&call.kernel)) tiles.keep_whole(sum->gradient.buffer);
  }
  return tiles;
}

bool is_barrier(const Kernel& kernel) {
  const Overloaded needs_all = {[](const kernel::BatchNormFinish&) { return true; },
                                [](const kernel::GradientFinish& call) { return !!call.through_statistics; },
                                [](const kernel::SumPixels&) { return true; },
                                [](const kernel::Handover&) { return true; }, [](const auto&) { return false; }};
  return std::visit(needs_all, kernel);
}

/// For each piece, the earlier ones that it must follow. The order in which gradients reach the optimiser is free.
std::vector<std::vector<size_t>> forerunners_of(const Step& step, const std::vector<Piece>& pieces) {
  struct History {
    std::vector<size_t> writer, readers_since;
  };
  std::map<BufferId, History> histories;
  std::vector<std::vector<size_t>> forerunners(pieces.size());
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    std::vector<size_t>& own = forerunners[piece];
    const auto use = [&](const View& view, Access access) {
      if (step.buffers[index_of(view.buffer)].role == Role::optimiser) return;
      History& history = histories[view.buffer];
      own.insert(own.end(), history.writer.begin(), history.writer.end());
      if (access == Access::read) return history.readers_since.push_back(piece);
      own.insert(own.end(), history.readers_since.begin(), history.readers_since.end());
      history = {{piece}};
    };
    for (const Call& call : pieces[piece].calls) for_each_operand(call.kernel, use);
    std::erase(own, piece);
  }
  return forerunners;
}

/// From the first tile to the last. A piece that needs a halo draws the pieces that make it ahead.
void append_sweep(const Step& step, std::vector<Piece> pieces, std::vector<Call>& calls) {
  std::vector<std::vector<size_t>> awaited = forerunners_of(step, pieces);
  std::vector<size_t> stack(pieces.size());
  std::iota(stack.begin(), stack.end(), 0);
  std::ranges::stable_sort(stack, {}, [&](size_t piece) { return pieces[piece].progress; });
  std::ranges::reverse(stack);
  while (!stack.empty()) {
    const size_t piece = stack.back();
    std::vector<size_t> first = std::exchange(awaited[piece], {});
    if (first.empty()) {
      std::ranges::move(std::exchange(pieces[piece].calls, {}), std::back_inserter(calls));
      stack.pop_back();
    }
    std::ranges::sort(first, std::greater{});
    stack.insert(stack.end(), first.begin(), first.end());
  }
}

}  // namespace

Routine with_ports_on_host(Step& step, Routine routine, Bytes tile_bytes) {
  const auto twin_of = [&](const View& view, Space space) {
    const Buffer& model = step.buffers[index_of(view.buffer)];
    return step.add_tensor({model.role, Lifetime::local, 0, model.layer, space}, view.type, view.images, view.shape);
  };
  const auto is_large = [&](const View& view) {
    return view && depth_for(step.buffers[index_of(view.buffer)], tile_bytes) > 0;
  };
  std::map<BufferId, View> to_fetch;   // by the buffer on the device, until its first use
  std::map<BufferId, BufferId> names;  // of the inputs on the device
  const std::vector<Call> source = std::exchange(routine.calls, {});
  const size_t forward_calls = routine.forward_calls;
  for (size_t index = 0; index < source.size(); ++index) {
    Call call = source[index];
    if (auto* handover = std::get_if<kernel::Handover>(&call.kernel)) {
      for (View& gradient : handover->gradients) {
        if (!is_large(gradient)) continue;
        const View port = twin_of(gradient, Space::host);
        to_fetch[std::exchange(gradient, port).buffer] = port;
      }
    }
    for_each_operand(call.kernel, [&](View& view, Access) {
      Buffer& buffer = step.buffers[index_of(view.buffer)];
      // Heads write their outputs in bands, though each image's are one pixel.
      const bool is_decoded = buffer.role == Role::activation && buffer.bytes > tile_bytes;
      if (buffer.lifetime == Lifetime::output && (is_decoded || is_large(view))) buffer.space = Space::host;
      if (buffer.lifetime == Lifetime::input && is_large(view)) {
        buffer.space = Space::host;
        if (!names.contains(view.buffer)) {
          const Buffer port = buffer;  // adding its twin moves the buffers
          const View whole =
              View{view.buffer, 0, DataType::uint8}.reshaped(port.images, {port.row_bytes(), port.rows, 1});
          to_fetch[names[view.buffer] = twin_of(whole, Space::device).buffer] = whole;
        }
        view.buffer = names.at(view.buffer);
      }
      if (const auto port = to_fetch.extract(view.buffer)) {
        View fetched = port.mapped();
        fetched.buffer = view.buffer;
        routine.calls.push_back({kernel::Copy{port.mapped(), fetched}, call.layer});
      }
    });
    if (auto* handover = std::get_if<kernel::Handover>(&call.kernel)) {
      for (View& output : handover->outputs) {
        if (!is_large(output)) continue;
        const View port = twin_of(output, Space::host);
        routine.calls.push_back({kernel::Copy{std::exchange(output, port), port, true}, call.layer});
      }
    }
    routine.calls.push_back(std::move(call));
    if (index + 1 == forward_calls) routine.forward_calls = routine.calls.size();
  }
  return routine;
}

std::vector<size_t> sweep_ends(const Routine& routine) {
  constexpr size_t longest = 16;  // each halo keeps a few tiles waiting
  std::vector<size_t> ends;
  for (size_t start = 0, end = 1; end <= routine.calls.size(); ++end) {
    const bool is_last = end == routine.calls.size() || end == routine.forward_calls;
    if (is_last || is_barrier(routine.calls[end - 1].kernel) ||
        (end - start >= longest && !holds_alternative<kernel::Accumulate>(routine.calls[end].kernel))) {
      ends.push_back(start = end);
    }
  }
  return ends;
}

Routine in_tiles(Step& step, const Routine& routine, std::span<const size_t> sweep_ends, Bytes tile_bytes) {
  Tiles tiles = tiles_for(step, routine, tile_bytes);
  Cutter cutter(tiles);
  Routine tiled = {routine.name};
  size_t next = 0;
  for (const size_t end : sweep_ends) {
    std::vector<Piece> pieces;
    for (; next < end; ++next) std::ranges::move(cutter.cut(routine.calls[next]), std::back_inserter(pieces));
    append_sweep(step, std::move(pieces), tiled.calls);
    if (end == routine.forward_calls) tiled.forward_calls = tiled.calls.size();
  }
  return tiled;
}

TileSurvey::TileSurvey(const Step& step, const Routine& routine, Bytes tile_bytes) {
  Step trial = {step.target, step.buffers};
  Tiles tiles = tiles_for(trial, routine, tile_bytes);
  Cutter cutter(tiles, true);
  for (const Call& call : routine.calls) {
    for_each_operand(call.kernel, [&](const View& view, Access) {
      const Buffer& buffer = tiles.buffer_of(view);
      if (const int depth = tiles.depth_of(view.buffer); depth > 0 && !tile_counts.contains(view.buffer))
        tile_counts[view.buffer] = std::ssize(regions_of(buffer.images, buffer.rows, depth));
    });
    const size_t known_buffers = trial.buffers.size();
    const std::vector<Piece> pieces = cutter.cut(call);
    // An Accumulate has a piece for each of the call before it.
    const bool adds_terms = holds_alternative<kernel::Accumulate>(call.kernel) && !calls.empty();
    OfCall own = {adds_terms ? calls.back().pieces : cutter.piece_count()};
    for (const Piece& piece : pieces) {
      for (const Call& part : piece.calls) {
        std::map<BufferId, Bytes> held;
        for_each_operand(own.largest.emplace_back(part.kernel), [&](const View& view, Access) {
          const Buffer& buffer = tiles.buffer_of(view);
          if (buffer.space == Space::device && buffer.lifetime == Lifetime::local) held[view.buffer] = buffer.bytes;
        });
        Bytes bytes = 0;
        for (const auto& [buffer, size] : held) bytes += round_up(size, step.target.alignment);
        own.operand_bytes = std::max(own.operand_bytes, bytes);
      }
    }
    for (const Buffer& made : std::span(trial.buffers).subspan(known_buffers))
      own.copied_bytes += made.role == Role::workspace ? made.bytes : 0;
    const auto* convolve = std::get_if<kernel::Convolve>(&call.kernel);
    if (convolve != nullptr && own.pieces > convolve->x.images && convolve->window.size.height > 1)
      own.halo_bytes =
          (convolve->direction == kernel::Direction::input_gradient ? convolve->y : convolve->x).extent() / own.pieces;
    calls.push_back(std::move(own));
  }
}

}  // namespace snugnet

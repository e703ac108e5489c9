#include "step/tiles/tiles.hpp"

#include <numeric>

namespace snugnet {
namespace {

View some_pixels(const View& view, int64_t first, int64_t count) {
  const Shape line = {view.shape.channels, 1, count};
  return {view.buffer, view.offset + first * view.pitch * size_of(view.type), view.type, 1, line, view.pitch};
}

}  // namespace

int depth_for(const Buffer& buffer, Bytes tile_bytes) {
  return buffer.bytes <= tile_bytes ? 0 : depth_for(buffer.images, buffer.rows, tile_bytes / buffer.row_bytes());
}

int Tiles::depth_of(BufferId buffer) const {
  const Buffer& own = step_.buffers[index_of(buffer)];
  const bool may_cut = index_of(buffer) < tensors_ && own.lifetime == Lifetime::local && own.space == Space::device;
  return may_cut && !whole_.contains(buffer) ? depth_for(own, tile_bytes_) : 0;
}

Tiles::Located Tiles::locate(const View& view) {
  const int depth = depth_of(view.buffer);
  if (depth == 0) return {view, view.pixels()};
  std::map<Bytes, BufferId>& tiles = tiles_[view.buffer];
  if (tiles.empty()) {
    const Buffer whole = buffer_of(view);
    Bytes end = 0;
    for (const Region& region : regions_of(whole.images, whole.rows, depth)) {
      const Bytes bytes = region.images.length() * region.rows.length() * whole.row_bytes();
      tiles[end += bytes] = step_.add_vector(whole, DataType::uint8, bytes).buffer;
    }
  }
  const auto [end, tile] = *tiles.upper_bound(view.offset);
  View moved = view;
  moved.buffer = tile;
  moved.offset -= end - buffer_of(moved).bytes;
  return {moved, std::min(view.pixels(), divide_up(end - view.offset, view.pitch * size_of(view.type)))};
}

View Tiles::scratch_like(const View& model) {
  return step_.add_tensor({Role::workspace, Lifetime::local, 0, buffer_of(model).layer}, model.type, model.images,
                          model.shape);
}

void Tiles::copy(Piece& piece, View from, View to) {
  if (from.packed() && to.packed()) {  // a reshaped view's pixel may span tiles
    int64_t unit = from.shape.channels;
    for (const View& view : {from, to}) {
      if (depth_of(view.buffer) > 0)
        unit = std::gcd(unit, std::gcd(view.offset, buffer_of(view).row_bytes()) / size_of(view.type));
    }
    for (View* view : {&from, &to}) *view = view->reshaped(1, {unit, 1, view->elements() / unit});
  }
  // A kernel leaves the card's copy engines to the transfers.
  const bool by_kernel = from.type == DataType::fp32 || is_half(from.type);
  for (int64_t done = 0; done < from.pixels();) {
    const Located source = locate(some_pixels(from, done, from.pixels() - done));
    const Located target = locate(some_pixels(to, done, source.pixels));
    const View a = some_pixels(source.view, 0, target.pixels);
    const View b = some_pixels(target.view, 0, target.pixels);
    piece.calls.push_back({by_kernel ? Kernel(kernel::Sum{a, {}, b}) : kernel::Copy{a, b}, piece.layer});
    done += target.pixels;
  }
}

View Tiles::padded(Piece& piece, const View& image, IndexRange rows) {
  const IndexRange held = rows.within(image.shape.height);
  if (held == rows) return rows_of(image, rows);
  const View band = scratch_like(rows_of(image, rows));
  const IndexRange inner = IndexRange{held.first - rows.first, held.end - rows.first}.within(rows.length());
  for (const IndexRange edge : {IndexRange{0, inner.first}, IndexRange{inner.end, rows.length()}}) {
    if (edge.length() > 0) emit(piece, kernel::Clear{rows_of(band, edge)});
  }
  if (held.length() > 0) copy(piece, rows_of(image, held), rows_of(band, inner));
  return band;
}

void Tiles::emit(Piece& piece, Kernel kernel) {
  const Bytes alignment = holds_alternative<kernel::Convolve>(kernel) ? 16 : 1;  // cuDNN's
  std::vector<std::pair<View, View>> results;
  for_each_operand(kernel, [&](View& view, Access access) {
    const View located = locate(view).view;
    const bool is_lasting = buffer_of(view).lifetime == Lifetime::run;
    if (located.offset + view.extent() <= buffer_of(located).bytes && (is_lasting || located.offset % alignment == 0)) {
      view = located;
      return;
    }
    const View gathered = scratch_like(view);
    if (access != Access::write) copy(piece, view, gathered);
    if (access != Access::read) results.emplace_back(gathered, view);
    view = gathered;
  });
  piece.calls.push_back({std::move(kernel), piece.layer});
  for (const auto& [from, to] : results) copy(piece, from, to);
}

}  // namespace snugnet

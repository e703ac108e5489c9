#include "step/tiles/halos.hpp"

namespace snugnet {
namespace {

int64_t floor_of(int64_t dividend, int64_t divisor) {
  return dividend >= 0 ? dividend / divisor : -divide_up(-dividend, divisor);
}

/// A window's slide down an image without edges.
struct Descent {
  int64_t span, stride, padding;

  IndexRange inputs_of(IndexRange outputs) const {
    return {outputs.first * stride - padding, (outputs.end - 1) * stride - padding + span};
  }

  /// All that read these inputs. Where a stride skips rows, they also enclose them.
  IndexRange outputs_of(IndexRange inputs) const {
    const int64_t reach = std::max(span, stride);
    return {floor_of(inputs.first + padding - reach, stride) + 1,
            floor_of(inputs.end - 1 + padding + reach - span, stride) + 1};
  }
};

Descent descent_of(const AxisSlide& slide) { return {slide.size, slide.stride, slide.padding}; }

/// Never none, so that a kernel has something to read.
IndexRange some_within(IndexRange rows, int64_t height) {
  const int64_t first = std::clamp<int64_t>(rows.first, 0, height - 1);
  return {first, std::clamp(rows.end, first + 1, height)};
}

IndexRange inputs_behind(const AxisSlide& slide, IndexRange outputs) {
  return some_within(descent_of(slide).inputs_of(outputs), slide.inputs);
}

IndexRange outputs_over(const AxisSlide& slide, IndexRange inputs) {
  return some_within(descent_of(slide).outputs_of(inputs), slide.outputs);
}

/// Makes the slide one between these rows alone.
void narrow_slide(AxisSlide& slide, IndexRange inputs, IndexRange outputs) {
  slide.padding = static_cast<int>(inputs.first - descent_of(slide).inputs_of(outputs).first);
  slide.inputs = static_cast<int>(inputs.length());
  slide.outputs = static_cast<int>(outputs.length());
}

/// For a kernel that writes the slide's outputs.
void along_slide(AxisSlide& slide, IndexRange outputs, View& read, View& written) {
  const IndexRange inputs = inputs_behind(slide, outputs);
  read = rows_of(read, inputs);
  written = rows_of(written, outputs);
  narrow_slide(slide, inputs, outputs);
}

/// For one that writes its inputs. Returns the rows that it reads.
IndexRange against_slide(AxisSlide& slide, IndexRange inputs, View& read, View& written) {
  const IndexRange outputs = outputs_over(slide, inputs);
  read = rows_of(read, outputs);
  written = rows_of(written, inputs);
  narrow_slide(slide, inputs, outputs);
  return outputs;
}

/// `band` holds the rows `computed`, of which the outer ones lack some of their terms.
View inner_rows(const View& band, IndexRange computed, IndexRange wanted) {
  return band.some_rows(wanted.first - computed.first, wanted.length());
}

}  // namespace

/// cuDNN takes no unequal padding, so the bands at the edges get theirs as rows of zeros. Then one engine serves all.
void emit_band(Tiles& tiles, Piece& piece, kernel::Convolve call, IndexRange rows) {
  Window& window = call.window;
  const Descent descent = {(window.size.height - 1) * window.dilation.height + 1, window.stride.height,
                           window.padding.top};
  window.padding.top = window.padding.bottom = 0;
  if (call.direction != kernel::Direction::input_gradient) {
    call.x = tiles.padded(piece, call.x, descent.inputs_of(rows));
    call.y = rows_of(call.y, rows);
    return tiles.emit(piece, call);
  }
  const IndexRange outputs = descent.outputs_of(rows);
  const IndexRange computed = descent.inputs_of(outputs);
  const View dx = rows_of(call.x, rows);
  call.y = tiles.padded(piece, call.y, outputs);
  if (computed == rows) {
    call.x = dx;
    return tiles.emit(piece, call);
  }
  const View earlier = std::exchange(call.accumulate, false) ? dx : View{};
  call.x = tiles.scratch_like(rows_of(call.x, computed));
  tiles.emit(piece, call);
  tiles.emit(piece, kernel::Sum{inner_rows(call.x, computed, rows), earlier, dx});
}

void emit_band(Tiles& tiles, Piece& piece, kernel::Pool call, IndexRange rows) {
  along_slide(call.walk.down, rows, call.x, call.y);
  if (call.winners) call.winners = rows_of(call.winners, rows);
  tiles.emit(piece, call);
}

void emit_band(Tiles& tiles, Piece& piece, kernel::PoolBackward call, IndexRange rows) {
  call.winners = rows_of(call.winners, against_slide(call.walk.down, rows, call.dy, call.dx));
  tiles.emit(piece, call);
}

void emit_band(Tiles& tiles, Piece& piece, kernel::Average call, IndexRange rows) {
  along_slide(call.walk.down, rows, call.x, call.y);
  tiles.emit(piece, call);
}

/// A window's divisor is its count of inputs, so the band must have them all.
void emit_band(Tiles& tiles, Piece& piece, kernel::AverageBackward call, IndexRange rows) {
  const IndexRange outputs = outputs_over(call.walk.down, rows);
  const IndexRange inputs = inputs_behind(call.walk.down, outputs);
  const IndexRange computed = {std::min(inputs.first, rows.first), std::max(inputs.end, rows.end)};
  const View dx = rows_of(call.dx, rows);
  call.dy = rows_of(call.dy, outputs);
  call.dx = computed == rows ? dx : tiles.scratch_like(rows_of(call.dx, computed));
  narrow_slide(call.walk.down, computed, outputs);
  tiles.emit(piece, call);
  if (computed != rows) tiles.copy(piece, inner_rows(call.dx, computed, rows), dx);
}

void emit_band(Tiles& tiles, Piece& piece, kernel::Upsample call, IndexRange rows) {
  against_slide(call.walk.down, rows, call.x, call.y);
  tiles.emit(piece, call);
}

void emit_band(Tiles& tiles, Piece& piece, kernel::UpsampleBackward call, IndexRange rows) {
  along_slide(call.walk.down, rows, call.dy, call.dx);
  tiles.emit(piece, call);
}

void emit_band(Tiles& tiles, Piece& piece, kernel::Resize call, IndexRange rows) {
  ResizeWalk& walk = call.walk;
  // A row more on each side, since a device may round a position the other way.
  const IndexRange wider = IndexRange{rows.first - 1, rows.end + 1}.within(call.y.shape.height);
  const auto sources_of = [&](int64_t row) {
    return walk.transposed ? walk.down.outputs_of(static_cast<int>(row)) : walk.down.inputs_of(static_cast<int>(row));
  };
  const IndexRange read =
      some_within({sources_of(wider.first).first - 1, sources_of(wider.end - 1).last + 2}, call.x.shape.height);
  walk.read_band = margins_of(read, call.x.shape.height);
  walk.written_band = margins_of(rows, call.y.shape.height);
  call.x = rows_of(call.x, read);
  call.y = rows_of(call.y, rows);
  tiles.emit(piece, call);
}

}  // namespace snugnet

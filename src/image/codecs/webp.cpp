#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/codecs/codecs.hpp"
#include "image/codecs/orientation.hpp"

namespace snugnet {
namespace {

int webp_orientation(const WebPDemuxer& file) {
  using namespace std::string_view_literals;
  WebPChunkIterator chunk = {};
  if (WebPDemuxGetChunk(&file, "EXIF", 1, &chunk) == 0) return 1;
  std::string_view exif(reinterpret_cast<const char*>(chunk.chunk.bytes), chunk.chunk.size);
  constexpr std::string_view jpegs_prefix = "Exif\0\0"sv;  // which some writers keep
  if (exif.starts_with(jpegs_prefix)) exif.remove_prefix(jpegs_prefix.size());
  WebPDemuxReleaseChunkIterator(&chunk);
  return exif_orientation(exif);
}

}  // namespace

StoredImage decode_webp(std::string_view bytes) {
  const WebPData whole = {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(WebPDemux(&whole), WebPDemuxDelete);
  WebPIterator first = {};  // of an animation, too
  if (!file || WebPDemuxGetFrame(file.get(), 1, &first) == 0) throw BadImage("the WebP file is cut short or damaged");
  const WebPData frame = first.fragment;
  const Shape shape = {3, first.height, first.width};
  WebPDemuxReleaseIterator(&first);
  if (shape.width != WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH) ||
      shape.height != WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT)) {
    throw BadImage("it is an animation whose first frame does not fill the picture");
  }
  Image image = allocate_image(shape);
  const auto row_bytes = static_cast<int>(shape.channels * shape.width);
  if (WebPDecodeRGBInto(frame.bytes, frame.size, image.pixels.data(), image.pixels.size(), row_bytes) == nullptr)
    throw BadImage("its WebP data is damaged");
  return {std::move(image), webp_orientation(*file)};
}

}  // namespace snugnet

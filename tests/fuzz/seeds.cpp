// Writes the inputs that each target starts from, into FOLDER/TARGET/.
// usage: make-seeds FOLDER

#include <fmt/core.h>
#include <zlib.h>

#include "base/output.hpp"
#include "formats/built_in/family.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/safetensors/weights.hpp"
#include "formats/state_file.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/small_network.hpp"
#include "image/image_files.hpp"
#include "support/files.hpp"
#include "support/packed_files.hpp"

namespace snugnet::fuzz {
namespace {

using namespace std::string_literals;
using testing::in_utf16;
using testing::ramps;

class Seeds {
 public:
  explicit Seeds(Path folder) : folder_(std::move(folder)) {}

  /// A new file's name.
  Path next(std::string_view target) {
    ensure_writable_folder(folder_ / target);
    return folder_ / target / std::to_string(count_++);
  }

  void add(std::string_view target, std::string_view bytes) { write_file(next(target), bytes); }
  void add(std::string_view target, std::string_view first, std::string_view second) {
    add(target, fmt::format("{}{}{}", first, divider, second));
  }

 private:
  Path folder_;
  int count_ = 0;
};

std::string gzipped(std::string_view bytes) {
  const Path path = scratch() / "seed.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return read_file(path, "seed");
}

void add_models(Seeds& seeds) {
  const std::string net = "[net]\nbatch=4\nwidth=64\nheight=64\nchannels=3\n[conv]\nfilters=8\nsize=3\npad=1\n";
  std::vector<std::string> models = {net + "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=4,4\nrandom=1\n",
                                     net + "[lrn]\n[dropout]\n[connected]\noutput=4\n[joints]\njoints=2\n",
                                     net + "[deconv]\n[local]\n[crop]\n[implicit]\n[detection]\n"};
  // Sizes that are one step from overflowing.
  models.push_back(net + "[upsample]\nstride=4096\n[upsample]\nstride=2\n[conv]\nfilters=2\n[maxpool]\nstride=2\n");
  models.push_back(net + "[conv]\nfilters=1048576\n[conv]\nfilters=1048576\nsize=3\npad=1\n[connected]\noutput=1\n");
  for (const auto& entry : std::filesystem::directory_iterator(testing::source_folder() / "tests/steps"))
    models.push_back(read_file(entry.path() / "net.cfg", "seed"));
  for (const std::string& model : models) {
    for (const char* target : {"darknet_cfg", "darknet_outline"}) {
      seeds.add(target, model);
      seeds.add(target, model, "classes=2\nwidth=96\n");
    }
  }
  seeds.add("darknet_cfg", in_utf16(models.front()), "height=32\nmax_batches=10\n");
  const std::string config = read_file(testing::source_folder() / "tests/fuzz/every-layer.txt", "seed");
  seeds.add("cuda_cnn_config", config);
  seeds.add("cuda_cnn_config", config, "classes=100\nwidth=40\n");
  for (const std::string& name : built_in::model_names()) {
    seeds.add("description", built_in::description_of(name).value_or(""),
              "backbone=me/mobilenetv3_small_100.tag\nepochs=3\nmean=0.5,0.5,0.5\nstopbackward=9\n");
  }
  seeds.add("description", "[detector]\nbackbone=resnet18\nwidth=64\nheight=32\n");
}

void add_checkpoints(Seeds& seeds) {
  const Network network = small_network();
  const Weights weights = initial_weights(network, 2);
  write_darknet_weights(seeds.next("weights"), network, weights);
  write_partial_darknet_weights(seeds.next("weights"), network, weights, 1);
  write_safetensors_weights(seeds.next("safetensors"), network, weights);
  ParameterValues kept = weights.values;
  for (size_t id = 0; id < kept.size(); ++id)
    kept[id].resize(network.parameters[id].is_statistic() ? 0 : kept[id].size());
  write_state_file(scratch() / "state", network, {.method = Method::adam, .velocity = kept, .squares = kept},
                   {.model = {"net.cfg", "[net]\nwidth=8\nheight=8\nchannels=1\n[softmax]", {{"batch", "2"}}},
                    .names = {"a"},
                    .image_marks = {7}},
                   1);
  const std::string bytes = read_file(scratch() / "state", "seed");
  seeds.add("state_file", bytes.substr(0, bytes.size() - sizeof(uint32_t)));
}

void add_images(Seeds& seeds) {
  for (const int64_t channels : {1, 3, 4}) {
    const Image image = ramps({channels, 9, 10});
    seeds.add("image", testing::jpeg_file(image));
    seeds.add("image", testing::with_orientation(testing::jpeg_file(image, true), 6, channels == 3));
    testing::write_tiff(seeds.next("image"), image, static_cast<int>(channels));
  }
  seeds.add("image", testing::png_file(2, 8, PNG_COLOR_TYPE_RGB, {1, 2, 3, 4, 5, 6}));
  seeds.add("image", testing::png_file(2, 16, PNG_COLOR_TYPE_GRAY_ALPHA, {1, 2, 3, 4, 5, 6, 7, 8}));
  seeds.add("image", testing::png_file(8, 1, PNG_COLOR_TYPE_GRAY, {0xA5}));
  for (const bool top_row_first : {false, true}) seeds.add("image", testing::bmp_file(ramps({3, 3, 5}), top_row_first));
  seeds.add("image", testing::ppm_file(ramps({3, 3, 5})));
  for (const bool lossless : {false, true}) seeds.add("image", testing::webp_file(ramps({3, 9, 10}), lossless));
  seeds.add("image", "P5 2 1 65535 \1\2\3\4");
  seeds.add("video", "#tb 0: 1/25\n#dimensions 0: 2x1\n0, 0, 0, 1, 6, 0x0\nabcdef");
}

void add_packed_sets(Seeds& seeds) {
  const std::string images = testing::idx_file({2, 2, 3}, "abcdefghijkl");
  const std::string labels = testing::idx_file({2}, "\1\2");
  seeds.add("packed_sets", images, labels);
  seeds.add("packed_sets", gzipped(images), gzipped(labels));
  for (const size_t record : {3073, 3074}) {
    seeds.add("packed_sets", std::string(record, '\1'));
    seeds.add("packed_sets", gzipped(std::string(2 * record, '\1')));
  }
}

void add_text_files(Seeds& seeds) {
  const Path project = testing::source_folder() / "tests/steps";
  for (const char* name : {"yolo-ciou", "classifier"})
    seeds.add("data_file", read_file(project / name / "net.data", "seed"), "cat\ndog\nbird\n");
  seeds.add("data_file", in_utf16("classes = 3\r\nnames = \".\\net.names\" # all\r\n"), in_utf16("a\r\nb\r\nc"));
  seeds.add("image_list", "scene.png\n", read_file(project / "yolo-ciou/scene.txt", "seed"));
  seeds.add("image_list", in_utf16("\"images\\cat\\a dog.jpg\"\r\n# x\r\nscene.png"), "1 0,5 0,5 0,2 1,5\r\n");
  for (const char* csv : {"scene.png,1.5,2,30,4e1\nscene.png,-1,-1,3,4\n", ",b_y,b_x,a_x,a_y,file\n0,1,2,3,4,scene.png",
                          "name;x;y;x;y\r\n\"scene.png\";1,5;2;3;4"}) {
    seeds.add("joints", csv);
    seeds.add("joints", in_utf16(csv));
  }
  for (const std::string& text : {"1.5 GiB"s, "+6000"s, "key\t3\nother\t-1\n"s, "gr\xFCn green\r"s, in_utf16("a\r\nb")})
    seeds.add("text", text);
  seeds.add("hub_metadata", "HTTP/2 302\r\nX-Linked-ETag: \"" + std::string(64, 'a') +
                                "\"\r\nX-Linked-Size: 9\r\n\r\nHTTP/2 200\r\netag: W/\"1\"\r\ncontent-length: 9\r\n");
  seeds.add("hub_metadata", R"({"architecture": "resnet18", "pretrained_cfg": {"mean": [0.5, 0, 1], "std": [1]}})");
  seeds.add("hub_metadata", "---\nlicense: other\nlicense_name: 'own'\n---\n# A model\n");
}

void add_layouts(Seeds& seeds) {
  seeds.add("data_yaml", "train: images\nval: [valid]\nnc: 2\nnames: [cat, 'dog']\n", "1 0.1 0.1 0.5 0.1 0.5 0.9\n");
  seeds.add("data_yaml", "path: gone\ntrain: &a x/images\ntest: *a\nnames:\n  0: cat\nkpt_shape: [1, 2]\n",
            "0 0.5 0.5 0.2 0.2 1 1\n");
  const std::string coco =
      R"({"images": [{"id": 1, "file_name": "a.ppm", "width": 20, "height": 10}, {"id": "b", "file_name": "x/b.ppm"}],)"
      R"("annotations": [{"image_id": 1, "category_id": 2, "bbox": [1, 2, 3, 4], "iscrowd": 1, "segmentation": {}},)"
      R"({"image_id": "b", "category_id": 0, "segmentation": [[0, 0, 1, 0, 1, 2]]}],)"
      R"("categories": [{"id": 0, "name": "all", "supercategory": "none"}, {"id": 2, "name": "cat"}]})";
  const std::string voc =
      "<annotation><size><width>20</width><height>10</height></size><object><name>cat</name><difficult>1</difficult>"
      "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>9.5</xmax><ymax>8</ymax></bndbox></object></annotation>";
  for (const auto& [target, text] : {std::pair("coco_json", coco), {"voc_xml", voc}}) {
    seeds.add(target, text);
    seeds.add(target, in_utf16(text));
  }
}

}  // namespace
}  // namespace snugnet::fuzz

int main(int count, char** arguments) try {
  using namespace snugnet::fuzz;
  require(count == 2, "a folder is given");
  Seeds seeds(arguments[1]);
  for (const auto add : {add_models, add_checkpoints, add_images, add_packed_sets, add_text_files, add_layouts})
    add(seeds);
} catch (const std::exception& error) {
  std::fprintf(stderr, "make-seeds: %s\n", error.what());
  return 1;
}

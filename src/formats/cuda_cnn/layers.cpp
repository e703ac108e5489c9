#include "formats/cuda_cnn/layers.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "formats/darknet/cfg_layers.hpp"
#include "graph/shape_inference.hpp"

namespace snugnet::cuda_cnn {
namespace {

using cfg::from_one;
using cfg::from_zero;
using cfg::Section;
using cfg::Word;

constexpr Word<Activation> nonlinearities[] = {{"nl_relu", Activation::relu},
                                               {"nl_lrelu", {Activation::leaky, 0.1F}},
                                               {"nl_tanh", Activation::scaled_tanh},
                                               {"nl_sigmoid", Activation::logistic},
                                               {"null", Activation::linear}};
constexpr Word<Initialiser::Kind> start_kinds[] = {{"bernoulli", Initialiser::Kind::uniform},
                                                   {"gaussian", Initialiser::Kind::normal}};
constexpr Word<bool> takes_maximum[] = {{"max", true}, {"avr", false}, {"avg", false}, {"average", false}};

class LayerReader {
 public:
  LayerReader(NetworkBuilder& builder, const Warn& warn) : builder_(builder), network_(builder.draft()), warn_(warn) {}

  void read(Section& section) {
    using Read = TensorId (LayerReader::*)();
    static constexpr Word<Read> kinds[] = {{"data", &LayerReader::data},
                                           {"convcfm", &LayerReader::convolution},
                                           {"conv", &LayerReader::depthwise},
                                           {"nin", &LayerReader::pointwise},
                                           {"pooling", &LayerReader::pooling},
                                           {"local", &LayerReader::local},
                                           {"one", &LayerReader::one},
                                           {"lrn", &LayerReader::response},
                                           {"fc", &LayerReader::connected},
                                           {"softmax", &LayerReader::softmax},
                                           {"branchlayer", &LayerReader::branch},
                                           {"combinelayer", &LayerReader::combine}};
    if (network_.get_if<ClassHead>(network_.node_count() - 1) != nullptr) {
      throw InputError(section.origin(), "this layer follows the SOFTMAX", "Make the SOFTMAX the last layer.");
    }
    section_ = &section;
    section.require("layer", "CONVCFM;");
    section.require("name", "conv1;");
    const std::string name(section.text("name").value_or(""));
    if (named_.contains(name)) throw section.fault("name", "an earlier layer has this name", "Give each its own.");
    current_ = {};
    current_.tensor = (this->*section.word<Read>("layer", nullptr, kinds))();
    named_[name] = current_;
    cfg::check_layer_count(network_.layer_count(), section.origin());
    section.report_unknown_keys(warn_);
  }

 private:
  struct Named {
    TensorId tensor = network_input;
    std::vector<std::string_view> branches;
    int64_t unused_amount = 0;  // a CONV's KERNEL_AMOUNT
  };

  const Named& find(std::string_view key, std::string_view name) const {
    if (const auto found = named_.find(name); found != named_.end()) return found->second;
    std::vector<std::string_view> names;
    for (const auto& [other, layer] : named_) names.push_back(other);
    throw section_->fault(key, fmt::format("no layer before this one is named {:.60}", name),
                          cfg::suggest(name, names, "Give the NAME of an earlier layer."));
  }

  const Named& source() const {
    section_->require("input", "data;");
    const Named& found = find("input", section_->text("input").value_or(""));
    const auto branch = section_->text("subinput");
    if (branch && std::ranges::count(found.branches, *branch) == 0) {
      throw section_->fault("subinput", "INPUT has no such branch", "Give one of the OUTPUTS of a BRANCHLAYER.");
    }
    return found;
  }

  int64_t required(std::string_view key, std::string_view example, cfg::Range range = from_one) const {
    section_->require(key, example);
    return section_->integer(key, 0, range);
  }

  Activation nonlinearity() const {
    return section_->word<Activation>("non_linearity", Activation::linear, nonlinearities);
  }

  TensorId add(const Operation& operation, std::vector<TensorId> inputs) {
    builder_.begin_layer(name_of(operation), section_->origin());
    const TensorId tensor = builder_.add(operation, std::move(inputs));
    builder_.end_layer();
    return tensor;
  }

  Learning learning() const {
    const ParameterGroup group = {.decay = section_->real("weight_decay", 0.0F, cfg::fraction)};
    const Initialiser given = {section_->word("inittype", Initialiser::Kind::uniform, start_kinds),
                               section_->real("initw", 0.0F, from_zero)};
    return {group, section_->text("initw") ? given : Initialiser{}};
  }

  TensorId add_weighted(std::string_view kind, const Operation& operation, Activation activation = {},
                        std::optional<Initialiser> fixed = {}) {
    const TensorId input = source().tensor;
    const auto [group, initialiser] = learning();
    builder_.begin_layer(kind, section_->origin(), {group, fixed.value_or(initialiser)});
    TensorId tensor = builder_.add(operation, {input});
    if (activation != Activation::linear) tensor = builder_.add(Nonlinearity{activation}, {tensor});
    builder_.end_layer();
    return tensor;
  }

  TensorId add_activated(const Operation& operation) {
    const TensorId tensor = add(operation, {source().tensor});
    return nonlinearity() == Activation::linear ? tensor : add(Nonlinearity{nonlinearity()}, {tensor});
  }

  TensorId add_convolution(int64_t filters, int64_t groups) {
    const int64_t size = required("kernel_size", "5;", cfg::window_extent);
    const int64_t side = section_->integer("padding", 0, cfg::padding_extent);
    return add_weighted("convolution", Convolution{filters, {{size, size}, {1, 1}, {side, side, side, side}}, groups},
                        nonlinearity());
  }

  TensorId data() { return network_input; }

  TensorId convolution() { return add_convolution(required("kernel_amount", "32;"), 1); }

  TensorId depthwise() {
    current_.unused_amount = section_->integer("kernel_amount", 0, from_zero);
    const int64_t channels = infer_shapes(network_)[source().tensor].channels;
    return add_convolution(channels, channels);
  }

  TensorId pointwise() {
    const int64_t inherited = section_->text("kernel_amount") ? 0 : source().unused_amount;
    if (inherited > 0) warn_(section_->about("kernel_amount", fmt::format("it takes its CONV's, {}", inherited)));
    const int64_t filters = inherited > 0 ? inherited : required("kernel_amount", "128;");
    return add_weighted("convolution", Convolution{filters}, nonlinearity());
  }

  TensorId pooling() {
    const int64_t size = required("size", "2;", cfg::window_extent);
    const int64_t stride = required("skip", "2;", cfg::window_extent);
    const Window window = {{size, size}, {stride, stride}, {0, size - 1, 0, size - 1}};
    section_->require("poolingtype", "max;");
    return add_activated(section_->word("poolingtype", true, takes_maximum) ? Operation(MaxPool{window})
                                                                            : AveragePool{window, true});
  }

  TensorId local() {
    return add_weighted("local filter", LocallyConnected{required("kernel_size", "3;", {1, 255})}, nonlinearity());
  }

  TensorId one() {
    return add_weighted("local filter", LocallyConnected{1}, nonlinearity(),
                        Initialiser{Initialiser::Kind::constant, 1});
  }

  TensorId response() {
    const auto real = [&](std::string_view key, std::string_view example, cfg::Range range) {
      section_->require(key, example);
      return section_->real(key, 0.0F, range);
    };
    return add_activated(
        LocalResponse{{.size = static_cast<int>(required("lrn_n", "5;", cfg::window_extent) / 2 * 2 + 1),
                       .alpha = real("lrn_alpha", "0.0001;", from_zero),
                       .beta = real("lrn_balta", "0.75;", from_zero),
                       .kappa = real("lrn_k", "2;", {1e-10, cfg::no_limit}),
                       .averages = true}});
  }

  TensorId connected() {
    const TensorId tensor =
        add_weighted("connected", Linear{required("num_fullconnect_neurons", "512;")}, nonlinearity());
    const float rate = section_->real("dropout_rate", 0.0F, {0, 0.999});
    // CUDA-CNN leaves the survivors as they are, and scales by their share in the test.
    return rate == 0 ? tensor : add(Upsample{1, 1 - rate}, {add(Dropout{rate}, {tensor})});
  }

  TensorId softmax() {
    return add(ClassHead{}, {add_weighted("connected", Linear{required("num_classes", "10;", cfg::class_count)})});
  }

  TensorId branch() {
    section_->require("outputs", "left, right;");
    current_.branches = split(section_->text("outputs").value_or(""), ",");
    return source().tensor;
  }

  TensorId combine() {
    section_->require("inputs", "fc1, conv3;");
    const std::vector<std::string_view> names = split(section_->text("inputs").value_or(""), ",");
    cfg::check_input_count(*section_, "inputs", names.size());
    const Shapes shapes = infer_shapes(network_);
    std::vector<TensorId> parts;
    for (const std::string_view name : names) {
      const TensorId input = find("inputs", name).tensor;
      parts.push_back(shapes[input].size() == Size{} ? input : add(SpaceToDepth{SpaceToDepth::Order::flat}, {input}));
    }
    if (parts.empty()) throw section_->fault("inputs", "the list is empty", "Name the layers to join.");
    return add(Concat{}, parts);
  }

  NetworkBuilder& builder_;
  const Network& network_;
  const Warn& warn_;
  std::map<std::string, Named, std::less<>> named_;
  Section* section_ = nullptr;
  Named current_;
};

}  // namespace

void read_layers(std::span<Section> sections, NetworkBuilder& builder, const Warn& warn) {
  LayerReader reader(builder, warn);
  for (Section& section : sections) reader.read(section);
  if (builder.draft().heads().empty()) {
    throw InputError(sections.back().origin(), "the last layer is not a SOFTMAX", "Check that the file is complete.");
  }
}

}  // namespace snugnet::cuda_cnn

#include "step/parameters.hpp"

#include <algorithm>

#include "step/padding.hpp"
#include "step/storage.hpp"

namespace snugnet {
namespace {

/// A parameter on its way into a bucket.
struct Member {
  const Parameter* parameter;
  TensorId node;  // the first that uses it
  int64_t images = 1;
  Shape shape;  // as it is stored

  int64_t length() const { return checked_product({images, values_in(shape)}); }
};

Member stored_form(const Network& network, const Shapes& shapes, TensorId node, const Parameter& parameter) {
  const int64_t channels = shapes[node].channels;
  const Shape input = shapes[network.nodes[node].inputs.front()];
  if (network.get_if<LocallyConnected>(node) != nullptr) return {&parameter, node, 1, {parameter.elements(), 1, 1}};
  if (parameter.kind != Parameter::Kind::weight) return {&parameter, node, 1, {channels, 1, 1}};
  const auto* convolution = network.get_if<Convolution>(node);
  if (convolution == nullptr) return {&parameter, node, channels, input};
  const auto [height, width] = convolution->window.size;
  const int64_t groups = stored_groups(*convolution, shapes[node]);
  if (convolution->transposed) return {&parameter, node, input.channels, {channels / groups, height, width}};
  return {&parameter, node, channels, {input.channels / groups, height, width}};
}

/// Whether one update call can serve both.
bool may_follow(const Network& network, const Member& first, const Member& next) {
  const Parameter& leader = *first.parameter;
  const Parameter& own = *next.parameter;
  if (leader.is_statistic() || own.is_statistic())
    return leader.is_statistic() && own.is_statistic() && first.node == next.node;
  return own.kind != Parameter::Kind::weight && own.layer == leader.layer && own.trains_from == leader.trains_from &&
         network.groups[own.group] == ParameterGroup{network.groups[leader.group].rate_scale, 0};
}

std::vector<std::vector<Member>> gather(const Network& network, const Shapes& shapes) {
  std::vector<std::vector<Member>> buckets;
  ParameterId next = 0;
  for (TensorId node = 0; node < network.node_count(); ++node) {
    for (const ParameterId id : network.nodes[node].parameters) {
      if (id != next) continue;
      const Member member = stored_form(network, shapes, node, network.parameters[next++]);
      if (buckets.empty() || !may_follow(network, buckets.back().front(), member)) buckets.emplace_back();
      buckets.back().push_back(member);
    }
  }
  return buckets;
}

void place_values(Step& step, std::span<const Member> members, DataType precision, Bucket& bucket) {
  const Buffer buffer = {Role::weights, Lifetime::run, 0, bucket.layer};
  const Member& first = members.front();
  const bool has_working = first.parameter->kind == Parameter::Kind::weight && is_half(precision);
  const bool splits = has_working && bucket.trains_from != never && precision == DataType::bf16;
  const int64_t left_out = has_working && (splits || bucket.trains_from == never) ? first.length() : 0;
  int64_t length = -left_out;
  for (const Member& member : members) length += member.length();
  if (length > 0) bucket.values = step.add_vector(buffer, DataType::fp32, length);
  if (has_working) bucket.working = step.add_tensor(buffer, precision, first.images, first.shape);
  if (splits) bucket.remainders = step.add_vector(buffer, DataType::uint16, first.length());

  int64_t filled = 0;
  for (const Member& member : members) {
    const View view =
        &member == &first && has_working
            ? bucket.working
            : bucket.values.range(filled - left_out, member.length()).reshaped(member.images, member.shape);
    const int64_t filters = member.images > 1 ? member.parameter->shape.front() : 1;
    step.parameters.push_back({view, step.buckets.size(), filled, filters, member.parameter->elements()});
    filled += member.length();
  }
}

void place_state(Step& step, const Optimiser& optimiser, Bucket& bucket) {
  const auto vector = [&] {
    return step.add_vector({Role::optimiser, Lifetime::run, 0, bucket.layer}, DataType::fp32,
                           bucket.remainders.elements() + bucket.values.elements());
  };
  const bool sgd = optimiser.method == Method::sgd;
  if (optimiser.method != Method::adagrad) bucket.velocity = vector();
  // A gradient that may yet prove to have overflowed must stay out of the momentum.
  bucket.gradient = sgd && !scales_loss(step.target) ? bucket.velocity : vector();
  if (!sgd) bucket.squares = vector();
  if (optimiser.ema_decay > 0) bucket.average = vector();
}

bool is_tracked(const Network& network, const Member& statistic) {
  const std::vector<ParameterId>& ids = network.nodes[statistic.node].parameters;
  return std::ranges::any_of(std::span(network.nodes).subspan(statistic.node), [&](const Node& node) {
    return node.parameters == ids && !std::get<BatchNorm>(node.operation).frozen;
  });
}

}  // namespace

void place_parameters(Step& step, const Network& network, const std::optional<Optimiser>& optimiser) {
  const PerTensor<Holding> holdings = holdings_of(network, {1, step.target.precision});
  for (const std::vector<Member>& members :
       gather(network, stored_shapes(network, network.input.size(), step.target))) {
    const Member& first = members.front();
    Bucket bucket = {.layer = first.parameter->layer,
                     .tracks_statistics = optimiser && first.parameter->is_statistic() && is_tracked(network, first),
                     .trains_from = optimiser ? first.parameter->trains_from : never,
                     .group = network.groups[first.parameter->group],
                     .decaying = first.length()};
    place_values(step, members, holdings[first.node].type, bucket);
    if (optimiser && bucket.trains_from != never) place_state(step, *optimiser, bucket);
    step.buckets.push_back(bucket);
  }
}

}  // namespace snugnet

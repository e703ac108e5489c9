#include "formats/darknet/cfg_schedule.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "formats/darknet/cfg_recipe.hpp"
#include "maths/batch_norm.hpp"

namespace snugnet::cfg {
namespace {

class ScheduleScaler {
 public:
  ScheduleScaler(Section& net, double own_length, double length) : net_(net), own_(own_length), length_(length) {}

  /// A warm-up never grows. Nor does it fall below a tenth of the run: stock files plan for half a million iterations,
  /// which would leave it none.
  double warm_up(double iterations) const {
    const double in_proportion = iterations < own_ ? iterations * length_ / own_ : 0;
    return std::min(iterations, std::max(in_proportion, length_ / 10));
  }

  void scale_burn_in() const {
    if (is_written("burn_in")) set("burn_in", warm_up(net_.real("burn_in", 0.0, from_zero)));
  }

  void scale_steps() const {
    if (!is_written("steps")) return;
    std::vector<double> steps = net_.reals("steps", {});
    const std::vector<double> scales = net_.reals("scales", from_zero);
    if (scales.size() < steps.size()) return;  // for the reader to report, with the line
    // Steps past the file's own end say nothing of their place in a run, so the last gets its usual one.
    const double last = std::ranges::max(steps);
    const double factor = last <= own_ && own_ > 0 ? length_ / own_ : last >= length_ ? 0.9 * length_ / last : 1;
    for (size_t index = 0; index < steps.size(); ++index)
      steps[index] = whole(scales[index] > 1 ? warm_up(steps[index]) : steps[index] * factor);
    net_.set("steps", fmt::format("{:.0f}", fmt::join(steps, ",")));
  }

  void scale_periods(std::string_view policy) const {
    if (own_ <= 0) return;
    const double factor = length_ / own_;
    const std::string_view period = policy == "sgdr" ? "sgdr_cycle" : "step";
    if (is_among(policy, "sgdr step sigmoid") && is_written(period))
      set(period, std::max(1.0, net_.real(period, 1.0, from_one) * factor));
    if (!is_among(policy, "exp sigmoid") || !is_written("gamma")) return;
    const double gamma = net_.real("gamma", 1.0, from_zero);
    net_.set("gamma", fmt::format("{}", policy == "exp" ? std::pow(gamma, 1 / factor) : gamma / factor));
  }

  /// In a run that is cut short, Darknet's running statistics would still hold those of the starting weights, and lag
  /// behind the last steps. So they look back over at most a twentieth of it, if they did in the file's.
  void scale_running_statistics() const {
    constexpr double spans_in_run = 20;
    constexpr double fastest = 0.1;
    if (net_.is_set("bn_momentum")) return;
    const double written = net_.real("bn_momentum", double{usual_bn_momentum}, fraction);
    const double subdivisions = parse_real(net_.text("subdivisions").value_or("")).value_or(1);
    const double momentum = std::min(spans_in_run / (length_ * subdivisions), fastest);
    if (momentum > 1.01 * written && own_ * subdivisions * written >= spans_in_run)
      net_.set("bn_momentum", fmt::format("{:.2g}", momentum));
  }

 private:
  static double whole(double iterations) { return std::clamp(std::round(iterations), -no_limit, no_limit); }
  bool is_written(std::string_view key) const { return net_.line_of(key).has_value(); }
  void set(std::string_view key, double iterations) const {
    net_.set(std::string(key), fmt::format("{:.0f}", whole(iterations)));
  }

  Section& net_;
  double own_;
  double length_;
};

}  // namespace

WrittenLength written_length(Section& net) {
  const auto number = [&](std::string_view key) { return parse_real(net.text(key).value_or("")).value_or(0); };
  return {number("max_batches"), number("epochs")};
}

void scale_schedule(Section& net, WrittenLength written) {
  if (!net.is_set("max_batches")) return;
  const auto length = static_cast<double>(net.integer("max_batches", 0, from_zero));
  const double epochs = net.is_set("epochs") ? written_length(net).epochs : 0;
  const double own = written.iterations > 0 || epochs <= 0 ? written.iterations : length * written.epochs / epochs;
  if (length == 0 || length == own) return;
  const ScheduleScaler scaler(net, own, length);
  const std::string policy = lower_case(net.text("policy").value_or(""));
  scaler.scale_burn_in();
  if (policy == "steps") scaler.scale_steps();
  scaler.scale_periods(policy);
  scaler.scale_running_statistics();
}

}  // namespace snugnet::cfg

#include "forecast/darknet_outline.hpp"

#include <utility>

#include "forecast/darknet_forecast.hpp"
#include "fuzz/harness.hpp"

namespace snugnet::fuzz::target {

/// A model file, then values for --set. Its length chooses the Darknet and the card to forecast for.
void darknet_outline(std::string_view input) {
  size_t choices = input.size();
  const auto choose = [&](size_t count) { return std::exchange(choices, choices / count) % count; };
  const DarknetRun run = {static_cast<Fork>(choose(3)), static_cast<Build>(choose(3)), choose(3) == 0, choose(2) == 0};
  const Card& card = card_catalogue()[input.size() % card_catalogue().size()];

  const std::string_view text = take_part(input);
  const DarknetOutline outline = parse_darknet_outline(text, "net.cfg", overrides_in(input), ignore_warning);
  const DarknetForecast forecast = forecast_darknet(outline, run, card);
  require(forecast.device_bytes > 0 && forecast.device_bytes <= forecast.device_bytes_high && forecast.host_bytes > 0,
          "a forecast is positive, and within its bound");
}

}  // namespace snugnet::fuzz::target

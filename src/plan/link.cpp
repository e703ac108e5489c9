#include "plan/link.hpp"

#include <algorithm>

namespace snugnet {

double Link::ship(std::span<Bytes> bytes, std::span<const double> seconds, Bytes limit) {
  const int count = static_cast<int>(bytes.size());
  const size_t total = shipments.size();
  for (size_t index = total - 1; index > 0; --index) {
    shipments[index - 1].deadline = std::min(shipments[index - 1].deadline, shipments[index].deadline);
  }
  const double hand_over = 2 * speeds_.launch_seconds;
  holds_.assign(count + 1, 0);
  done_.resize(total);
  double clock = 0;
  double link_free = 0;
  double lost = hand_over * static_cast<double>(total);
  Bytes held = 0;
  size_t started = 0;
  size_t finished = 0;
  for (int gap = shipments.front().ready; finished < total; ++gap) {
    for (; started < total && shipments[started].ready == gap; ++started) {
      const Shipment& shipment = shipments[started];
      link_free = std::max(link_free, clock) + hand_over + link_seconds(shipment.bytes, speeds_);
      done_[started] = link_free;
      holds_[shipment.holds_from] += shipment.bytes;
    }
    held += holds_[gap];
    for (; finished < started; ++finished) {
      Shipment& shipment = shipments[finished];
      const bool pressed = gap >= shipment.deadline || (held > 0 && bytes[gap] + held > limit);
      if (!pressed && done_[finished] > clock) break;
      lost += shipment.wait = std::max(done_[finished] - clock, 0.0);
      clock = std::max(clock, done_[finished]);
      shipment.finish = std::max(gap, shipment.holds_from);
      (shipment.holds_from <= gap ? held : holds_[shipment.holds_from]) -= shipment.bytes;
    }
    if (gap == count) break;
    bytes[gap] += held;
    clock += seconds[gap];
  }
  return lost;
}

}  // namespace snugnet

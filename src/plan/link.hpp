#pragma once

#include <span>

#include "plan/costs.hpp"

namespace snugnet {

/// One direction of the link to the host. Arrivals are departures with time running backwards.
class Link {
 public:
  /// Even with time to overlap, offloading was measured to hold the kernels up by this share of its time one way.
  static constexpr double drag = 0.2;

  struct Shipment {
    Bytes bytes;
    int ready;       // the gap at which it starts; no earlier than that of the one before
    int holds_from;  // the slot from which its memory is in use for the transfer alone
    int deadline;    // the last gap at which it may finish
    // What ship() finds:
    int finish = 0;
    double wait = 0;  // of the kernels, for this one
  };

  explicit Link(const Speeds& speeds) : speeds_(speeds) {}

  /// Sends the shipments in turn, beside slots that take these bytes and seconds. Each holds its memory until it is
  /// done, which adds to the bytes. The kernels wait for it only at its deadline, or when they need the room under
  /// `limit`. Returns the time that they lose.
  double ship(std::span<Bytes> bytes, std::span<const double> seconds, Bytes limit);

  std::vector<Shipment> shipments;

 private:
  Speeds speeds_;
  std::vector<Bytes> holds_;
  std::vector<double> done_;
};

inline double link_seconds(Bytes bytes, const Speeds& speeds) {
  return static_cast<double>(bytes) / speeds.link_bytes_per_second;
}

}  // namespace snugnet

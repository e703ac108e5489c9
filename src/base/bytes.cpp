#include "base/bytes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

constexpr int64_t largest_size = int64_t{1} << 50;

}  // namespace

int64_t checked_product(std::initializer_list<int64_t> factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product) || product > largest_size) {
      throw DoesNotFit("a tensor would take more than a petabyte", "Check the model's sizes for a typing slip.");
    }
  }
  return product;
}

Bytes parse_bytes(std::string_view text) {
  static const std::map<std::string, double> units = {
      {"", 1},     {"b", 1},      {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},   {"m", 0x1p20},   {"mib", 0x1p20},
      {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9},     {"t", 0x1p40}, {"tib", 0x1p40}, {"tb", 1e12}};
  const std::string_view whole = trim(text);
  const std::string_view digits = whole.substr(0, whole.find_first_not_of("0123456789."));
  const auto number = parse_real(digits);
  const auto unit = units.find(lower_case(trim(whole.substr(digits.size()))));
  if (!number || unit == units.end() || *number * unit->second > static_cast<double>(largest_size)) {
    throw InputError(fmt::format("'{}' is not an amount of memory", text), "Write it like 2GiB, 1.5GiB or 1900MiB.");
  }
  return std::llround(*number * unit->second);
}

std::string format_bytes(Bytes bytes) {
  const auto in = [&](Bytes unit) { return static_cast<double>(bytes) / static_cast<double>(unit); };
  if (bytes < kibibyte) return fmt::format("{} B", bytes);
  if (bytes < mebibyte) return fmt::format("{:.1f} KiB", in(kibibyte));
  if (bytes < 100 * mebibyte) return fmt::format("{:.1f} MiB", in(mebibyte));
  return with_thousands(std::llround(in(mebibyte))) + " MiB";
}

}  // namespace snugnet

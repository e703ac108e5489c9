#include "video/address.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace snugnet::video {
namespace {

constexpr std::string_view after_scheme = "://";
constexpr std::string_view scheme_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+";

}  // namespace

std::string scheme_of(std::string_view address) {
  const size_t end = std::min(address.find_first_not_of(scheme_letters), address.size());
  return address.substr(end).starts_with(after_scheme) ? lower_case(address.substr(0, end)) : "";
}

bool is_camera(const Path& address) {
  return address.native().starts_with("/dev/video") || address.native().starts_with("/dev/v4l/");
}

bool is_live(const Path& address) { return is_camera(address) || !scheme_of(address.native()).empty(); }

std::string without_secrets(std::string_view address) {
  const std::string scheme = scheme_of(address);
  if (scheme.empty()) return std::string(address);
  std::string_view rest = address.substr(scheme.size() + after_scheme.size());
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    // Past the host, an @ may end a password with a slash in it, or lie within one that is a parameter.
    rest = at < rest.find_first_of("/?#") ? rest.substr(at + 1) : "...";
  }
  // Some cameras take their parameters in the path: /user=admin&password=secret.
  return scheme + std::string(after_scheme) + std::string(rest.substr(0, rest.find_first_of("?#;&=")));
}

std::string without_secrets_in(std::string_view message) {
  std::string shown;
  for (size_t mark = 0; (mark = message.find(after_scheme)) != std::string_view::npos;) {
    const size_t start = message.substr(0, mark).find_last_not_of(scheme_letters) + 1;
    const size_t end = std::min(message.find_first_of(" \n", mark), message.size());
    shown.append(message.substr(0, start)).append(without_secrets(message.substr(start, end - start)));
    message.remove_prefix(end);
  }
  return shown.append(message);
}

}  // namespace snugnet::video

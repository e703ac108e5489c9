#include "hub/download.hpp"

#include <fmt/core.h>

#include "base/child_process.hpp"

namespace snugnet::hub {
namespace {

std::string run_curl(const std::string& url, const char* request, Bytes most,
                     const std::function<void(Bytes)>& on_progress) {
  // It gives up on a connection that takes 20 s, and on a transfer that stalls for a minute.
  ChildProcess curl(
      "curl",
      {"--disable", "--silent", "--show-error", "--fail", "--location", "--globoff", "--proto", "=http,https",
       "--connect-timeout", "20", "--speed-time", "60", request, "--url", url},
      InputError("pretrained weights are downloaded with `curl`, and there is none on the PATH",
                 "Install it, as with `apt install curl`. Or pass --pretrained FOLDER, or --from-scratch."));
  std::string body;
  const auto report = [&] {
    if (on_progress) on_progress(std::ssize(body));
    return false;
  };
  std::vector<uint8_t> chunk(256 * kibibyte);
  while (const size_t count = curl.read(chunk, report)) {
    body.append(reinterpret_cast<const char*>(chunk.data()), count);
    if (std::ssize(body) > most) throw DownloadFailed(fmt::format("a file is larger than {}", format_bytes(most)));
    report();
  }
  if (!curl.finish()) throw DownloadFailed(curl.last_logged());
  return body;
}

}  // namespace

std::string download_headers(const std::string& url) { return run_curl(url, "--head", mebibyte, {}); }

std::string download(const std::string& url, Bytes most, const std::function<void(Bytes)>& on_progress) {
  return run_curl(url, "--get", most, on_progress);
}

}  // namespace snugnet::hub

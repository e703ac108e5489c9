#pragma once

// Downloads go through the `curl` program, which knows the machine's proxies and certificates.

#include <functional>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace snugnet::hub {

/// The cause alone. The caller knows the way out.
class DownloadFailed : public Error {
 public:
  using Error::Error;
};

/// Those of each response, if there are redirections.
std::string download_headers(const std::string& url);

/// Refuses more than `most` bytes. `on_progress` hears how many have come, also while none do.
std::string download(const std::string& url, Bytes most, const std::function<void(Bytes)>& on_progress = {});

}  // namespace snugnet::hub

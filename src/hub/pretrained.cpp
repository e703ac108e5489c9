#include "hub/pretrained.hpp"

#include <fmt/core.h>
#include <sha2.h>

#include <array>
#include <cstdlib>

#include "base/output.hpp"
#include "base/text.hpp"
#include "hub/download.hpp"

namespace snugnet::hub {
namespace {

constexpr const char* weights_name = "model.safetensors";
constexpr const char* config_name = "config.json";
constexpr const char* card_name = "README.md";
constexpr const char* checksum_name = "model.sha256";  // is written last, and so marks a whole download
constexpr Bytes most_weights_bytes = gibibyte;
constexpr std::string_view usual_endpoint = "https://huggingface.co";

using Digest = std::array<char, SHA256_DIGEST_STRING_LENGTH>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// It becomes part of a URL and of a path.
void check_name(const std::string& repository) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(repository, is_plain) && std::ranges::count(repository, '/') == 1 &&
      std::isalnum(static_cast<unsigned char>(repository.front())) != 0 && repository.find("..") == std::string::npos)
    return;
  throw InputError(fmt::format("{} is not the name of a model at huggingface.co", excerpt(repository)),
                   "Give one such as timm/resnet18.a1_in1k. For weights in a folder, use --pretrained.");
}

bool is_whole(const Path& folder) {
  Digest digest;
  const char* found = SHA256File((folder / weights_name).c_str(), digest.data());
  try {
    parse_config(read_file(folder / config_name, "model's config"), {});
    return found != nullptr && read_file(folder / checksum_name, "checksum") == found;
  } catch (const InputError&) {
    return false;
  }
}

void download_model(const std::string& repository, const Path& folder, const Warn& note,
                    const std::function<void(const CheckProgress&)>& on_progress) {
  if (is_among(lower_case(variable("HF_HUB_OFFLINE")), "1 on yes true")) throw DownloadFailed("HF_HUB_OFFLINE is set");
  std::string endpoint = variable("HF_ENDPOINT");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  const auto url = [&](std::string_view file) {
    return fmt::format("{}/{}/resolve/main/{}", endpoint.empty() ? usual_endpoint : endpoint, repository, file);
  };
  const Announcement announced = parse_headers(download_headers(url(weights_name)));
  if (announced.sha256.empty()) throw DownloadFailed("the server gives no SHA-256 to check the weights by");
  ensure_writable_folder(folder);
  note(fmt::format("downloading {} ({}) to {}", repository, format_bytes(announced.bytes), folder.string()));
  const std::string config = download(url(config_name), mebibyte);
  parse_config(config, {repository + "/" + config_name});
  const std::string card = download(url(card_name), mebibyte);
  const std::string weights = download(url(weights_name), most_weights_bytes, [&](Bytes done) {
    if (on_progress) on_progress({"downloading, in KiB", done / kibibyte, announced.bytes / kibibyte});
  });
  Digest digest;
  if (announced.sha256 != SHA256Data(reinterpret_cast<const uint8_t*>(weights.data()), weights.size(), digest.data()))
    throw DownloadFailed("the weights that came do not have the SHA-256 that the server gave");
  write_file(folder / config_name, config);
  write_file(folder / card_name, card);
  write_file(folder / weights_name, weights);
  write_file(folder / checksum_name, announced.sha256);
}

}  // namespace

Pretrained read_pretrained(const Path& place) {
  std::error_code absent;
  Pretrained found = {is_directory(place, absent) ? place / weights_name : place};
  if (!exists(found.weights, absent)) {
    throw InputError(
        {found.weights.string()}, "there is no such file of pretrained weights",
        "--pretrained takes a folder with timm's model.safetensors and config.json, or a .safetensors file.");
  }
  // A file of another name may lie beside anything.
  if (found.weights.filename() != weights_name) return found;
  if (const Path config = found.weights.parent_path() / config_name; exists(config, absent))
    found.config = parse_config(read_text_file(config, "model's config", mebibyte), {config.string()});
  if (const Path card = found.weights.parent_path() / card_name; exists(card, absent))
    found.licence = licence_in(read_text_file(card, "model card"));
  return found;
}

Pretrained fetch_pretrained(const std::string& repository, const Warn& note,
                            const std::function<void(const CheckProgress&)>& on_progress) {
  check_name(repository);
  const Path folder = cache_folder() / "pretrained" / repository;
  try {
    if (!folder.is_absolute()) throw DownloadFailed("neither HOME nor XDG_CACHE_HOME says where to keep it");
    if (!is_whole(folder)) download_model(repository, folder, note, on_progress);
  } catch (const DownloadFailed& failure) {
    const std::string cause = fmt::format("cannot download the pretrained backbone {}: {}", repository, failure.what());
    // The hub answers 401 for a model that is not there, as it might be a private one.
    if (cause.find("error: 404") != std::string::npos || cause.find("error: 401") != std::string::npos) {
      throw InputError(cause,
                       "The server has no such public model. Check the name in --set backbone, and HF_ENDPOINT. "
                       "Or add --pretrained FOLDER, or --from-scratch.");
    }
    throw InputError(
        cause,
        fmt::format(
            "Without a connection, bring {} and {} from {}/{}/tree/main in a folder, and add --pretrained FOLDER.\n"
            "  Or add --from-scratch to go on without it, which takes longer and learns less from few images.",
            weights_name, config_name, usual_endpoint, repository));
  }
  return read_pretrained(folder);
}

}  // namespace snugnet::hub

#include "cards/cards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cards_csv.hpp"

namespace snugnet {
namespace {

Card parse_card(std::span<const std::string> columns, std::span<const std::string> cells) {
  const auto cell = [&](std::string_view column) {
    const size_t at = std::ranges::find(columns, column) - columns.begin();
    ensure(at < columns.size() && cells.size() == columns.size(), "each row of cards.csv has every column");
    return cells[at];
  };
  const auto real = [&](std::string_view column) {
    const double value = parse_real(cell(column)).value_or(-1);
    ensure(value > 0 || (value == 0 && column == "link_gb_s"), "each figure in cards.csv is a positive number");
    return value;
  };
  const auto whole = [&](std::string_view column) { return static_cast<int>(real(column)); };
  return {.name = cell("name"),
          .capability = whole("capability"),
          .usable_bytes = (whole("total_mib") - whole("reserved_mib")) * mebibyte,
          .context_bytes = whole("context_mib") * mebibyte,
          .multiprocessors = whole("sms"),
          .memory_bytes_per_second = real("memory_gb_s") * 1e9,
          .link_bytes_per_second = real("link_gb_s") * 1e9,
          .fp32_flops = real("fp32_tflops") * 1e12,
          .half_flops = real("half_tflops") * 1e12,
          .measured = cell("measured") == "yes",
          .total_bytes = whole("total_mib") * mebibyte,
          .integrated = real("link_gb_s") == 0};
}

std::vector<Card> parse_catalogue(std::string_view csv) {
  std::vector<std::string_view> rows = split(csv, "\n");
  std::erase_if(rows, [](std::string_view row) { return row.starts_with('#'); });
  const auto columns = csv_fields(rows.at(0));
  std::vector<Card> cards;
  for (const std::string_view row : std::span(rows).subspan(1)) cards.push_back(parse_card(columns, csv_fields(row)));
  return cards;
}

/// The driver puts it in the middle of some: "RTX 3050 6GB Laptop GPU".
std::string with_size_last(const std::string& name) {
  std::string words;
  std::string size;
  for (const std::string_view word : split(name, " ")) {
    const bool is_size = word.ends_with("gb") && word.size() <= 5 && parse_integer(word.substr(0, word.size() - 2));
    (is_size ? size : words) += fmt::format("{} ", word);
  }
  return words + size;
}

/// What tells a card from the others: "NVIDIA GeForce RTX 3060 Ti" gives "3060ti". Words that are not known here stay,
/// so "Laptop" or "Max-Q" matches no desktop card.
std::string key_of(std::string_view name) {
  std::string key = with_size_last(lower_case(name));
  if (const size_t at = key.find("mobile"); at != std::string::npos) key.replace(at, 6, "laptop");
  // A word stands before its own prefixes.
  for (const std::string_view word : {"nvidia", "geforce", "tesla", "quadro", "jetson", "with",  "design", "generation",
                                      "rtx",    "gtx",     "gt",    "nvgpu",  "gpu",    "pcie",  "sxm2",   "sxm3",
                                      "sxm4",   "sxm5",    "sxm",   "hbm2e",  "hbm2",   "hbm3e", "hbm3"}) {
    if (const size_t at = key.find(word); at != std::string::npos) key.replace(at, word.size(), " ");
  }
  std::erase_if(key, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); });
  return key;
}

/// The key without the memory size.
std::string model_of(const Card& card) { return key_of(card.name.substr(0, card.name.rfind(' '))); }

bool answers_to(const Card& card, const std::string& key) {
  // The driver names only a Jetson's chip.
  if (key == "orin" || key == "xavier" || key == "thor") return model_of(card).find(key) != std::string::npos;
  const std::string full = key_of(card.name);  // "10606gb"
  const std::string unitless = full.substr(0, full.rfind("gb"));
  return key == model_of(card) || key == full || key == unitless || key == unitless + "g" || key == unitless + "gib";
}

bool says_pcie(std::string_view name) { return lower_case(name).find("pcie") != std::string::npos; }

std::vector<const Card*> cards_named(std::string_view name) {
  std::string key = key_of(name);
  std::vector<const Card*> cards;
  for (const Card& card : card_catalogue()) {
    if (answers_to(card, key)) cards.push_back(&card);
  }
  if (const size_t at = key.find("laptop"); cards.empty() && at != std::string::npos) {
    key.erase(at, 6);
    for (const Card& card : card_catalogue()) {
      if (card.capability <= 75 && answers_to(card, key)) cards.push_back(&card);  // these share the desktop's name
    }
  }
  // "PCIe" counts only where the catalogue holds both forms of a card.
  const auto other_form = [&](const Card* card) { return says_pcie(card->name) != says_pcie(name); };
  if (!std::ranges::all_of(cards, other_form)) std::erase_if(cards, other_form);
  return cards;
}

/// The cards whose model begins or continues the name, or failing those, the model that it may be a misspelling of.
std::vector<const Card*> cards_near(std::string_view name) {
  const std::string key = key_of(name);
  std::vector<std::string> models;
  std::vector<const Card*> cards;
  for (const Card& card : card_catalogue()) {
    const std::string& model = models.emplace_back(model_of(card));
    if (key.starts_with(model) || (key.size() >= 3 && model.starts_with(key))) cards.push_back(&card);
  }
  if (!cards.empty()) return cards;
  const auto nearest = nearest_word(key, std::vector<std::string_view>(models.begin(), models.end()));
  return nearest ? cards_named(*nearest) : cards;
}

std::string quoted_names(std::span<const Card* const> cards) {
  std::string names;
  for (const Card* card : cards) {
    const std::string_view separator = names.empty() ? "" : card == cards.back() ? " or " : ", ";
    names += fmt::format("{}\"{}\"", separator, card->name);
  }
  return names;
}

/// Turing's two chips without them, in the GTX 16, MX and T series, have at most 24 multiprocessors.
bool likely_has_tensor_cores(const CardIdentity& identity) {
  if (identity.capability != 75) return identity.capability >= 70;
  return identity.multiprocessors > 24 || identity.name.find("RTX") != std::string::npos;
}

}  // namespace

std::span<const Card> card_catalogue() {
  static const std::vector<Card> cards = parse_catalogue(cards_csv);
  return cards;
}

Card describe_card(const CardIdentity& identity) {
  const std::vector<const Card*> named = cards_named(identity.name);
  const auto is_its_own = [&](const Card& row) {
    return row.capability == identity.capability && std::ranges::count(named, &row) > 0;
  };
  const Card& row = *std::ranges::min_element(card_catalogue(), {}, [&](const Card& candidate) {
    const int other_multiprocessors =
        identity.multiprocessors > 0 ? std::abs(candidate.multiprocessors - identity.multiprocessors) : 0;
    const Bytes other_memory = std::abs(candidate.total_bytes - identity.total_bytes);
    if (is_its_own(candidate)) return std::array<int64_t, 5>{-1, other_memory, other_multiprocessors};
    return std::array<int64_t, 5>{candidate.integrated != identity.integrated ? 1 : 0,
                                  candidate.has_tensor_cores() != likely_has_tensor_cores(identity) ? 1 : 0,
                                  std::abs(candidate.capability - identity.capability), other_multiprocessors,
                                  other_memory};
  });

  Card card = row;
  card.name = identity.name;
  card.capability = identity.capability;
  card.total_bytes = card.usable_bytes = identity.total_bytes;
  card.measured = row.measured && is_its_own(row);
  if (identity.multiprocessors == 0) return card;
  card.multiprocessors = identity.multiprocessors;
  card.context_bytes += std::max(identity.multiprocessors - row.multiprocessors, 0) * mebibyte;
  if (is_its_own(row)) return card;
  const double scale = static_cast<double>(identity.multiprocessors) / row.multiprocessors;
  for (double* rate : {&card.memory_bytes_per_second, &card.fp32_flops, &card.half_flops}) *rate *= scale;
  return card;
}

const Card& find_card(std::string_view name) {
  const auto named = cards_named(name);
  if (named.size() == 1) return *named.front();
  if (!named.empty()) {
    throw InputError(fmt::format("the card \"{}\" comes in several memory sizes", name),
                     fmt::format("Name one: {}.", quoted_names(named)));
  }
  const auto near = cards_near(name);
  const std::string hint = near.empty() ? "" : fmt::format("The nearest: {}. ", quoted_names(near));
  throw InputError(fmt::format("the catalogue has no card \"{}\"", name),
                   hint + "`snugnet cards` lists them all. For another card, name a similar one and set --memory.");
}

}  // namespace snugnet

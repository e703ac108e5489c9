#include "base/text.hpp"

#include "base/bytes.hpp"
#include "base/encoding.hpp"
#include "fuzz/harness.hpp"
#include "runtime/choice_cache.hpp"

namespace snugnet::fuzz::target {

/// The small parsers, all on the same bytes: numbers, amounts of memory, the engine cache, and text in any encoding.
void text(std::string_view input) {
  if (const auto whole = parse_integer(input)) require(parse_real(input).has_value(), "an integer is a real number");
  accepts([&] { require(parse_bytes(input) >= 0, "an amount of memory is not negative"); });
  const std::vector<std::string_view> words = split(input, " ");
  if (!words.empty()) nearest_word(words.front(), std::span(words).subspan(1));

  const Path file = write_scratch("text", input);
  std::string pieces;
  const bool is_text =
      accepts([&] { read_text_in_pieces(file, "list", [&](std::string_view piece) { pieces += piece; }); });
  if (is_text) require(pieces == read_text_file(file, "list"), "the pieces of a text make up the whole");
  const std::string shown = printable(input);
  require(is_utf8(shown) && shown.find('\x1B') == std::string::npos, "what is shown is harmless text");

  ChoiceCache cache(file);
  cache.remember("key", 7);
  cache.save();
  require(ChoiceCache(file).find("key") == 7, "a damaged cache still takes a new choice");
}

}  // namespace snugnet::fuzz::target

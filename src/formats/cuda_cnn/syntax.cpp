#include "formats/cuda_cnn/syntax.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace snugnet::cuda_cnn {
namespace {

/// A comment runs from one # to the next, across lines. Blanks and line ends mean nothing.
class Parser {
 public:
  Parser(const std::string& file, const Warn& warn) : where_{file}, warn_(warn), sections_{{"config", where_}} {}

  void take_line(std::string_view line) {
    ++where_.line;
    for (const char letter : line) {
      if (letter == '#') {
        comment_line_ = comment_line_ == 0 ? where_.line : 0;
      } else if (comment_line_ == 0) {
        take(letter);
      }
    }
    if (!in_value_ && !statement_.empty()) statement_ += '\n';  // or stray words would join the next key
    if (comment_line_ != 0 && first_long_comment_ == 0) first_long_comment_ = comment_line_;
  }

  std::vector<cfg::Section> finish() {
    if (comment_line_ != 0) {
      throw InputError({where_.file, comment_line_}, "this comment is never closed",
                       fmt::format("In a CUDA-CNN config a comment ends with a second #. The first that passes the end "
                                   "of its line is on line {}.",
                                   first_long_comment_));
    }
    if (in_layer_) throw InputError(sections_.back().origin(), "this [ is never closed", "End the layer with ].");
    end_statement();
    return std::move(sections_);
  }

 private:
  void take(char letter) {
    if (letter == ';') return end_statement();
    if (letter != '[' && letter != ']') {
      // A blank has two bytes at most, and trimming the whole at each letter would take quadratic time.
      if (statement_.size() <= 2 && trim(statement_).empty()) statement_.clear();
      if (statement_.empty()) statement_line_ = where_.line;
      statement_ += letter;
      in_value_ |= letter == '=';
      return;
    }
    end_statement();
    if (in_layer_ == (letter == '[')) {
      throw InputError(where_, in_layer_ ? "a layer starts inside another" : "this ] closes no layer",
                       "Put each layer between its own [ and ].");
    }
    in_layer_ = !in_layer_;
    if (in_layer_) sections_.emplace_back("layer", where_);
    cfg::check_layer_count(sections_.size() - 1, where_);
  }

  void end_statement() {
    const std::string whole = std::exchange(statement_, "");
    in_value_ = false;
    std::string_view text = trim(whole);
    if (text.empty()) return;
    require_utf8(text, {where_.file, statement_line_});
    if (const size_t end = trim(text.substr(0, text.find('='))).find('\n'); end != std::string_view::npos)
      text = text.substr(0, end);
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || equals == 0 || equals != text.rfind('=') || equals + 1 == text.size()) {
      throw InputError({where_.file, statement_line_}, fmt::format("'{:.60}' is not of the form KEY = value;", text),
                       "End each setting with a semicolon, and put comments between two #.");
    }
    (in_layer_ ? sections_.back() : sections_.front())
        .add(lower_case(trim(text.substr(0, equals))), trim(text.substr(equals + 1)), statement_line_, warn_);
  }

  Location where_;
  const Warn& warn_;
  std::vector<cfg::Section> sections_;
  std::string statement_;
  int statement_line_ = 0;
  int comment_line_ = 0;  // where the open comment began, if there is one
  int first_long_comment_ = 0;
  bool in_layer_ = false;
  bool in_value_ = false;
};

}  // namespace

std::vector<cfg::Section> parse_sections(std::string_view text, const std::string& file, const Warn& warn) {
  Parser parser(file, warn);
  for (const std::string_view line : split_lines(text)) parser.take_line(line);
  return parser.finish();
}

}  // namespace snugnet::cuda_cnn

#include <fmt/ranges.h>

#include "report/markup.hpp"
#include "report/scores_page/sections.hpp"

namespace snugnet::scores_page {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    uint32_t bits = 0;
    for (size_t at = 0; at < 3; ++at) bits = bits << 8 | (at < group.size() ? static_cast<uint8_t>(group[at]) : 0);
    for (size_t at = 0; at < 4; ++at) text += at <= group.size() ? digits[bits >> (18 - 6 * at) & 63] : '=';
  }
  return text;
}

std::string key_to_lines(const std::vector<LineKey>& keys) {
  std::string html;
  for (const auto& [meaning, colour, dashed] : keys) {
    html += fmt::format("<span style='--line:{} rgb({})'>{}</span>", dashed ? "dashed" : "solid",
                        fmt::join(colour, ","), markup::escape(meaning));
  }
  return html.empty() ? "" : fmt::format("<div class='legend lines'>{}</div>\n", html);
}

}  // namespace

std::string worst_section(const ErrorAnalysis& analysis) {
  constexpr std::string_view title = "The worst images";
  if (analysis.worst_images.empty()) return markup::section(title, "No image has an error.");
  std::string figures;
  for (const auto& [name, remark, width, height, jpeg] : analysis.worst_images) {
    figures += fmt::format(
        "<figure><img width='{0}' height='{1}' alt='{2}' src='data:image/jpeg;base64,{3}'>\n"
        "<figcaption>{4}<small>{2}</small></figcaption></figure>\n",
        width, height, markup::escape(name), base64(jpeg), markup::escape(remark));
  }
  return markup::section(title, analysis.worst_rule) + key_to_lines(analysis.line_keys) +
         fmt::format("<div class='pictures{}'>\n{}</div>\n", analysis.line_keys.empty() ? " unmarked" : "", figures);
}

}  // namespace snugnet::scores_page

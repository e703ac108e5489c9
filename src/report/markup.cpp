#include "report/markup.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "page_css.hpp"

namespace snugnet::markup {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string paragraph(std::string_view text) { return fmt::format("<p>{}</p>\n", escape(text)); }

std::string section(std::string_view title, std::string_view text) {
  return fmt::format("<h2>{}</h2>\n{}", escape(title), text.empty() ? "" : paragraph(text));
}

std::string figure(std::string_view html) { return fmt::format("<figure>{}</figure>\n", html); }

std::string legend(const std::vector<Key>& keys) {
  std::string html;
  for (const auto& [style, label] : keys)
    html += fmt::format("<span class='{}'>{}</span>", escape(style), escape(label));
  return fmt::format("<div class='legend'>{}</div>\n", html);
}

std::string page(std::string_view title, std::string_view html, std::string_view more_css) {
  return fmt::format(
      "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<meta http-equiv='Content-Security-Policy' "
      "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
      "<title>{}</title>\n<style>\n{}{}</style>\n{}</html>\n",
      escape(title), page_css, more_css, html);
}

}  // namespace snugnet::markup

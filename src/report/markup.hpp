#pragma once

// What the pages are made of. A parameter that is not named `html` is text, and is escaped.

#include <string>
#include <string_view>
#include <vector>

namespace snugnet::markup {

/// Makes any bytes into text of a page, or into the value of an attribute.
std::string escape(std::string_view text);

std::string paragraph(std::string_view text);
/// A heading, and a paragraph under it.
std::string section(std::string_view title, std::string_view text);
/// What is too wide for the screen scrolls within it.
std::string figure(std::string_view html);

struct Key {
  std::string style;  // a class of the style sheet
  std::string label = style;
};

std::string legend(const std::vector<Key>& keys);

/// A whole page, which may load nothing and run no script. `more_css` follows the style sheet that all pages share.
std::string page(std::string_view title, std::string_view html, std::string_view more_css = "");

}  // namespace snugnet::markup

# snugnet_embed(TARGET FILE) compiles a text file into a target, so that the program needs no data folder.
# For cards.csv, the target's sources include "cards_csv.hpp" and read the std::string_view snugnet::cards_csv.
function(snugnet_embed target file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  file(READ "${file}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  file(CONFIGURE OUTPUT "${folder}/${identifier}.hpp" @ONLY CONTENT [[
// Generated from @name@.
#pragma once

#include <string_view>

namespace snugnet {
inline constexpr std::string_view @identifier@ = R"embedded(@text@)embedded";
}
]])
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

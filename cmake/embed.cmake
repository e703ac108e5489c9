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

# snugnet_embed_bytes(TARGET FILE IDENTIFIER) does the same for any file, by way of the assembler. The target's sources
# include "IDENTIFIER.hpp" and read the array snugnet::IDENTIFIER.
function(snugnet_embed_bytes target file identifier)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  file(CONFIGURE OUTPUT "${folder}/${identifier}.hpp" @ONLY CONTENT [[
// Generated.
#pragma once

namespace snugnet {
extern const unsigned char @identifier@[] __asm__("snugnet_@identifier@");
}
]])
  file(CONFIGURE OUTPUT "${folder}/${identifier}.cpp" @ONLY CONTENT [[
// Generated.
__asm__(R"(
  .pushsection .rodata
  .globl snugnet_@identifier@
  .hidden snugnet_@identifier@
snugnet_@identifier@:
  .incbin "@file@"
  .popsection
)");
]])
  set_source_files_properties("${folder}/${identifier}.cpp" PROPERTIES
    OBJECT_DEPENDS "${file}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE "${folder}/${identifier}.cpp")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

# The compiled half of the wheel. pyproject.toml adds the Python files.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS extension/core.cpp)
target_compile_options(nanobind-static PRIVATE -w)  # our warnings are for our own code
target_link_libraries(_core PRIVATE snugnet snugnet_report)
target_compile_definitions(_core PRIVATE SNUGNET_VERSION="${PROJECT_VERSION}")
install(TARGETS _core snugnet_cli DESTINATION ${SNUGNET_MODULE_DIR})

get_property(modules GLOBAL PROPERTY SNUGNET_MODULES)
add_custom_target(installable DEPENDS _core snugnet_cli ${modules})

# Only what these three load is bundled. So cuDNN and MPI, which optional modules load, always stay the machine's own.
set(self_contained _core snugnet_cli snugnet-cpu)
foreach(target IN LISTS self_contained)
  # An RPATH, unlike a RUNPATH, also serves the bundled libraries as they look for each other.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  list(APPEND binaries $<TARGET_FILE:${target}>)
endforeach()

find_file(CLI11_HEADER CLI/CLI.hpp REQUIRED)
find_file(JSON_HEADER nlohmann/json.hpp REQUIRED)
install(CODE "
  cmake_policy(VERSION 3.22)
  include([[${PROJECT_SOURCE_DIR}/cmake/wheel/bundle.cmake]])
  snugnet_bundle(\${CMAKE_INSTALL_PREFIX}/snugnet BINARIES [[${binaries}]] HEADERS [[${CLI11_HEADER};${JSON_HEADER}]])")

file(GLOB_RECURSE nanobind_licence ${NB_DIR}-*.dist-info/LICENSE)
install(FILES ${nanobind_licence} DESTINATION snugnet/notices RENAME nanobind.txt)

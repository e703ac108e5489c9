# The compiled half of the wheel. pyproject.toml adds the Python files.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  extension/core.cpp extension/graph.cpp extension/guest.cpp extension/predictions.cpp)
target_compile_options(nanobind-static PRIVATE -w)  # our warnings are for our own code
target_link_libraries(_core PRIVATE snugnet snugnet_job snugnet_report snugnet_video)
target_compile_definitions(_core PRIVATE SNUGNET_VERSION="${PROJECT_VERSION}")
install(TARGETS _core snugnet_cli DESTINATION ${SNUGNET_MODULE_DIR})

get_property(modules GLOBAL PROPERTY SNUGNET_MODULES)
add_custom_target(installable DEPENDS _core snugnet_cli ${modules})

# Only what these three load is bundled. So cuDNN and MPI, which optional modules load, always stay the machine's own.
set(binaries $<TARGET_FILE:_core> $<TARGET_FILE:snugnet_cli> $<TARGET_FILE:snugnet-cpu>)

cmake_path(GET Python_EXECUTABLE PARENT_PATH python_folder)
find_program(PATCHELF patchelf HINTS ${python_folder} NO_CACHE REQUIRED)  # pip's place for it changes with each build
find_file(CLI11_HEADER CLI/CLI.hpp REQUIRED)
find_file(JSON_HEADER nlohmann/json.hpp REQUIRED)
find_file(PROTOZERO_HEADER protozero/version.hpp REQUIRED)
install(CODE "
  cmake_policy(VERSION 3.22)
  set(PATCHELF [[${PATCHELF}]])
  include([[${PROJECT_SOURCE_DIR}/cmake/wheel/bundle.cmake]])
  snugnet_bundle(\${CMAKE_INSTALL_PREFIX}/snugnet BINARIES [[${binaries}]]
    HEADERS [[${CLI11_HEADER};${JSON_HEADER};${PROTOZERO_HEADER};${RAPIDJSON_INCLUDE_DIR}/rapidjson/reader.h;${SNUGNET_FONT}]])")

file(GLOB_RECURSE nanobind_licence ${NB_DIR}-*.dist-info/LICENSE)
install(FILES ${nanobind_licence} DESTINATION snugnet/notices RENAME nanobind.txt)

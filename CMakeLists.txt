cmake_minimum_required(VERSION 3.22)
if(SKBUILD AND CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)  # pip is building our wheel
  include(cmake/wheel/prepare.cmake)
endif()
project(snugnet VERSION 0.1.0 LANGUAGES CXX)

option(SNUGNET_CUDA "Build the CUDA backend if nvcc and cuDNN are there" ON)
option(SNUGNET_TESTS "Build the tests" OFF)
option(SNUGNET_JOIN "Compile each folder as one text, which is quicker from cold and slower after an edit" ON)
option(SNUGNET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SNUGNET_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(SNUGNET_FUZZ "Build the libFuzzer targets, with Clang and the sanitizers of SNUGNET_SANITIZE" OFF)
option(SNUGNET_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/settings.cmake)
include(cmake/layout.cmake)
include(cmake/cuda.cmake)
include(cmake/embed.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src)
add_subdirectory(examples)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  include(cmake/deb.cmake)
endif()

if(SNUGNET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

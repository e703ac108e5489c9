# Compiler settings for every target, and the helper that declares one folder of src/.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Programs look for the backend modules beside themselves.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initialisers leave optional fields out on purpose, and vectors are indexed with int64_t.
set(cxx_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare)
# Neither changes a result; both let loops with a square root or a select vectorise.
list(APPEND cxx_options -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND cxx_options -Wno-restrict)  # GCC 12 raises it falsely inside std::string
endif()
if(CMAKE_UNITY_BUILD)
  list(APPEND cxx_options -Wno-shadow)  # one file's locals would shadow another's private helpers
endif()
if(SNUGNET_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(SNUGNET_SANITIZE OR SNUGNET_FUZZ)
  list(APPEND cxx_options -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  list(APPEND cxx_options -Og -g1)  # quick to compile, with line numbers in reports
  add_link_options(-fsanitize=address,undefined)
endif()
if(SNUGNET_FUZZ)
  list(APPEND cxx_options -fsanitize=fuzzer-no-link)
endif()
if(SNUGNET_SANITIZE_THREADS)
  list(APPEND cxx_options -fsanitize=thread -Og -g1)
  add_link_options(-fsanitize=thread)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

# snugnet_join(TARGET) makes it a unity build, under SNUGNET_JOIN. Most of a file's time goes on the same headers.
function(snugnet_join target)
  if(SNUGNET_JOIN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    # One file's locals would shadow another's private helpers.
    target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>)
  endif()
endfunction()

# snugnet_library(NAME SOURCES ... STANDS_ON ... USES ...): STANDS_ON is passed on to users, USES is private.
function(snugnet_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;STANDS_ON;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARG_STANDS_ON} PRIVATE ${ARG_USES})
  snugnet_join(${name})
endfunction()

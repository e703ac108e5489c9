find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support STATIC support/files.cpp support/random_network.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE SNUGNET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC snugnet_graph GTest::gtest GTest::gmock rapidcheck)

# ctest counts programs, so it would not show the cases that were skipped inside one.
set(reports ${CMAKE_CURRENT_BINARY_DIR}/reports)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "\"@CMAKE_COMMAND@\" -E rm -rf \"@reports@\"")
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_COMMAND@\" \"-DREPORTS=@reports@\" -P \"@PROJECT_SOURCE_DIR@/cmake/skipped.cmake\"")
]] @ONLY)

# snugnet_test(NAME SOURCES ... USES ...): one program for each folder of tests.
function(snugnet_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE test_support GTest::gtest_main ${ARG_USES})
  target_compile_options(${name} PRIVATE -O0)  # optimising a test takes longer than running it
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 --gtest_output=xml:${reports}/)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;GOMP_SPINCOUNT=2000")
endfunction()

add_subdirectory(base)
add_subdirectory(graph)
add_subdirectory(formats)
add_subdirectory(data)
add_subdirectory(metrics)
add_subdirectory(reference)
add_subdirectory(kernels)

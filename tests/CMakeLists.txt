find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/files.cpp support/random_network.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE SNUGNET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC snugnet_graph GTest::gtest GTest::gmock rapidcheck)

# snugnet_test(NAME SOURCES ... USES ...): one program for each folder of tests.
function(snugnet_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE test_support GTest::gtest_main ${ARG_USES})
  target_compile_options(${name} PRIVATE -O0)  # optimising a test takes longer than running it
  if(SNUGNET_SANITIZE)
    target_compile_options(${name} PRIVATE -fno-sanitize=undefined)  # slow to compile, and it is for the code under test
  endif()
  snugnet_join(${name})
  # ctest knows each case, so that its summary lists those that were skipped.
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 ENVIRONMENT_MODIFICATION GOMP_SPINCOUNT=set:2000)
endfunction()

# The tests write unusual images with the codecs' own libraries.
foreach(codec JPEG PNG TIFF ZLIB)
  find_package(${codec} REQUIRED)
endforeach()

add_subdirectory(base)
add_subdirectory(graph)
add_subdirectory(formats)
add_subdirectory(image)
add_subdirectory(hub)
add_subdirectory(data)
add_subdirectory(tasks)
add_subdirectory(reference)
add_subdirectory(kernels)
if(SNUGNET_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(plan)
add_subdirectory(runtime)
add_subdirectory(forecast)
add_subdirectory(report)
add_subdirectory(api)
add_subdirectory(deployment)
add_subdirectory(fuzz)

set(targets
  coco_json cuda_cnn_config darknet_cfg darknet_outline data_file data_yaml description hub_metadata image image_list
  joints packed_sets safetensors state_file text video voc_xml weights)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)

add_library(fuzz_targets STATIC harness.cpp ${sources})
target_link_libraries(fuzz_targets
  PUBLIC test_support snugnet_forecast snugnet_hub snugnet_runtime snugnet_tasks snugnet_video
         JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

if(NOT SNUGNET_FUZZ)
  # Never run here, but kept compiling and linted.
  target_sources(fuzz_targets PRIVATE entry.cpp seeds.cpp)
  target_compile_definitions(fuzz_targets PRIVATE SNUGNET_FUZZ_TARGET=text)
  target_compile_options(fuzz_targets PRIVATE -O0)
  snugnet_join(fuzz_targets)
  return()
endif()

add_executable(make-seeds seeds.cpp)
target_link_libraries(make-seeds PRIVATE fuzz_targets)
add_custom_target(fuzzers DEPENDS make-seeds)

foreach(target IN LISTS targets)
  add_executable(fuzz-${target} entry.cpp)
  target_compile_definitions(fuzz-${target} PRIVATE SNUGNET_FUZZ_TARGET=${target})
  target_link_libraries(fuzz-${target} PRIVATE fuzz_targets)
  target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${target})
endforeach()

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)

snugnet_library(snugnet_onnx
  SOURCES activations.cpp arithmetic.cpp encoding.cpp graph.cpp heads.cpp layers.cpp translation.cpp weights.cpp
  STANDS_ON snugnet_graph)
target_include_directories(snugnet_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(snugnet_onnx PRIVATE SNUGNET_VERSION="${PROJECT_VERSION}")

find_package(OpenMP REQUIRED COMPONENTS CXX)
# Not through its CMake package, which asks for OpenCL's headers on Debian.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)

add_library(snugnet-cpu MODULE
  activation.cpp backend.cpp convolution.cpp crossing.cpp elementwise.cpp formulas.cpp layer_norm.cpp optimiser.cpp
  resampling.cpp strided.cpp unfusing.cpp widening.cpp yolo.cpp)
set_target_properties(snugnet-cpu PROPERTIES PREFIX "")
target_include_directories(snugnet-cpu SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(snugnet-cpu PRIVATE snugnet_runtime OpenMP::OpenMP_CXX ${DNNL_LIBRARY})
snugnet_install_module(snugnet-cpu)

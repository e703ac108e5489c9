snugnet_library(snugnet
  SOURCES bench.cpp evaluate.cpp fitting.cpp forecast.cpp inputs.cpp job.cpp predict.cpp train.cpp
  STANDS_ON snugnet_base
  USES snugnet_train)
add_library(snugnet::snugnet ALIAS snugnet)
add_dependencies(snugnet snugnet-cpu)
if(SNUGNET_HAS_CUDA)
  add_dependencies(snugnet snugnet-cuda)
endif()

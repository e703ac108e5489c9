find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet
  SOURCES bench.cpp check.cpp data_tools.cpp doctor.cpp drawing_paths.cpp evaluate.cpp export.cpp fit.cpp inputs.cpp
          loaded_model.cpp partial.cpp plan.cpp predict.cpp predict_job.cpp predictor.cpp sources.cpp sweep.cpp
          train.cpp
  STANDS_ON snugnet_base
  USES snugnet_forecast snugnet_onnx snugnet_train snugnet_video nlohmann_json::nlohmann_json)
add_library(snugnet::snugnet ALIAS snugnet)
add_dependencies(snugnet snugnet-cpu)
if(TARGET snugnet-mpi)
  add_dependencies(snugnet snugnet-mpi)
endif()
if(SNUGNET_HAS_CUDA)
  add_dependencies(snugnet snugnet-cuda)
endif()

find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet
  SOURCES advice.cpp bench.cpp cautions.cpp check.cpp class_names.cpp compare.cpp darknet_job.cpp data_sets.cpp
          data_tools.cpp device_context.cpp doctor.cpp drawing_paths.cpp evaluate.cpp export.cpp fit.cpp fitting.cpp
          forecast.cpp history.cpp host_plan.cpp inputs.cpp job.cpp lent_images.cpp predict.cpp preflight.cpp
          profile.cpp protected_files.cpp ranks.cpp run_identity.cpp run_keeper.cpp run_pictures.cpp starting_point.cpp
          sweep.cpp tiny_run.cpp train.cpp trained_model.cpp trial.cpp weights_files.cpp
  STANDS_ON snugnet_base
  USES snugnet_forecast snugnet_onnx snugnet_train nlohmann_json::nlohmann_json)
snugnet_embed(snugnet ${PROJECT_SOURCE_DIR}/models/shapes.cfg)
add_library(snugnet::snugnet ALIAS snugnet)
add_dependencies(snugnet snugnet-cpu)
if(TARGET snugnet-mpi)
  add_dependencies(snugnet snugnet-mpi)
endif()
if(SNUGNET_HAS_CUDA)
  add_dependencies(snugnet snugnet-cuda)
endif()

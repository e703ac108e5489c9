snugnet_library(snugnet_forecast
  SOURCES comparison.cpp cudnn_workspace.cpp darknet_forecast.cpp darknet_job.cpp darknet_outline.cpp darknet_run.cpp
          driver_heap.cpp layer_allocations.cpp outline_shapes.cpp profile.cpp replay.cpp trial.cpp
  STANDS_ON snugnet_formats snugnet_job)

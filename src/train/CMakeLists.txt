snugnet_library(snugnet_train
  SOURCES checkpoints.cpp detector.cpp device_weights.cpp trainer.cpp
  STANDS_ON snugnet_runtime snugnet_data snugnet_formats snugnet_metrics)

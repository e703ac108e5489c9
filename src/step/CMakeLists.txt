snugnet_library(snugnet_step
  SOURCES data_parallel.cpp filter_layers.cpp gradients.cpp head_layers.cpp layers.cpp parameters.cpp pass.cpp
          step.cpp storage.cpp
  STANDS_ON snugnet_kernels)

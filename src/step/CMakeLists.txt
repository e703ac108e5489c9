snugnet_library(snugnet_step
  SOURCES data_type.cpp gradients.cpp layers.cpp parameters.cpp pass.cpp step.cpp storage.cpp
  STANDS_ON snugnet_graph)

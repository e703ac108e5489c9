snugnet_library(snugnet_kernels SOURCES data_type.cpp traits.cpp STANDS_ON snugnet_graph)

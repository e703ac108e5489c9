snugnet_library(snugnet_kernels SOURCES traits.cpp STANDS_ON snugnet_graph)

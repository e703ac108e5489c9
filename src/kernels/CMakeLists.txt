snugnet_library(snugnet_kernels SOURCES strided_kernel.cpp traits.cpp STANDS_ON snugnet_graph)

snugnet_library(snugnet_base SOURCES bytes.cpp error.cpp file.cpp host_memory.cpp text.cpp STANDS_ON fmt::fmt)

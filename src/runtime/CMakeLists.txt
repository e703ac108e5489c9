snugnet_library(snugnet_runtime SOURCES backend.cpp executor.cpp nvml.cpp STANDS_ON snugnet_plan USES ${CMAKE_DL_LIBS})

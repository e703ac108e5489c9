snugnet_library(snugnet_runtime
  SOURCES backend.cpp choice_cache.cpp exchanges.cpp executor.cpp nvml.cpp ordering.cpp team.cpp
  STANDS_ON snugnet_plan
  USES ${CMAKE_DL_LIBS})

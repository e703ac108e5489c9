snugnet_library(snugnet_runtime
  SOURCES backend.cpp choice_cache.cpp exchanges.cpp executor.cpp installed_cards.cpp modules.cpp mpirun.cpp
          nvml.cpp ordering.cpp team.cpp
  STANDS_ON snugnet_cards
  USES ${CMAKE_DL_LIBS})
target_compile_definitions(snugnet_runtime PRIVATE SNUGNET_MODULES_FROM_PROGRAMS="${SNUGNET_MODULES_FROM_PROGRAMS}")

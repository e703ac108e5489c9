snugnet_library(snugnet_plan
  SOURCES assembly.cpp costs.cpp link.cpp liveness.cpp memory_use.cpp packing.cpp placement.cpp plan.cpp planner.cpp
          problem.cpp rewrite.cpp search.cpp skyline.cpp streams.cpp timeline.cpp validator.cpp
          tiled/pager.cpp tiled/storing_search.cpp tiled/sweeps.cpp tiled/tiled_planner.cpp tiled/tiled_routine.cpp
  STANDS_ON snugnet_step)

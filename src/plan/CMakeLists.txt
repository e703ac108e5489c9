snugnet_library(snugnet_plan
  SOURCES costs.cpp liveness.cpp memory_use.cpp packing.cpp placement.cpp planner.cpp problem.cpp rewrite.cpp
          search.cpp skyline.cpp streams.cpp timeline.cpp validator.cpp
  STANDS_ON snugnet_step)

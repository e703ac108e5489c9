snugnet_library(snugnet_plan
  SOURCES card_costs.cpp cards.cpp costs.cpp liveness.cpp memory_use.cpp placement.cpp planner.cpp problem.cpp
          rewrite.cpp search.cpp timeline.cpp validator.cpp
  STANDS_ON snugnet_step)
snugnet_embed(snugnet_plan cards.csv)

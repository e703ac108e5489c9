snugnet_library(snugnet_plan
  SOURCES card_costs.cpp cards.cpp costs.cpp lanes.cpp liveness.cpp memory_use.cpp placement.cpp planner.cpp
          problem.cpp rewrite.cpp search.cpp timeline.cpp validator.cpp
  STANDS_ON snugnet_step)
snugnet_embed(snugnet_plan cards.csv)
set_source_files_properties(card_costs.cpp
  PROPERTIES COMPILE_DEFINITIONS SNUGNET_OLDEST_CAPABILITY=${SNUGNET_OLDEST_CAPABILITY})

snugnet_library(snugnet_cards
  SOURCES card_costs.cpp cards.cpp dense_tiling.cpp depthwise_tiling.cpp own_convolutions.cpp
  STANDS_ON snugnet_plan)
snugnet_embed(snugnet_cards cards.csv)
set_source_files_properties(card_costs.cpp
  PROPERTIES COMPILE_DEFINITIONS SNUGNET_OLDEST_CAPABILITY=${SNUGNET_OLDEST_CAPABILITY})

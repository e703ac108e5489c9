snugnet_library(snugnet_graph
  SOURCES builder.cpp edits.cpp heads.cpp network.cpp operations.cpp recipe.cpp shape_inference.cpp
          starting_weights.cpp weights.cpp
  STANDS_ON snugnet_base)

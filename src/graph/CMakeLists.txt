snugnet_library(snugnet_graph
  SOURCES heads.cpp network.cpp operations.cpp recipe.cpp starting_weights.cpp weights.cpp
  STANDS_ON snugnet_base)

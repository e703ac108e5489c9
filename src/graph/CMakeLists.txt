snugnet_library(snugnet_graph SOURCES heads.cpp network.cpp operations.cpp recipe.cpp weights.cpp STANDS_ON snugnet_base)

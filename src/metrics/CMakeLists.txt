snugnet_library(snugnet_metrics SOURCES anchors.cpp average_precision.cpp suppression.cpp STANDS_ON snugnet_graph)

snugnet_test(graph_test SOURCES graph_test.cpp USES snugnet_graph)

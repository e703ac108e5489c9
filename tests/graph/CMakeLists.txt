snugnet_test(graph_test SOURCES graph_test.cpp starting_weights_test.cpp USES snugnet_graph)

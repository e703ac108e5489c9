snugnet_test(graph_test
  SOURCES builder_test.cpp fusion_test.cpp recipe_test.cpp shapes_test.cpp starting_weights_test.cpp
  USES snugnet_step)

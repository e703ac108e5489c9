snugnet_test(plan_test
  SOURCES budgets_test.cpp card_costs_test.cpp cards_test.cpp streams_test.cpp placement_test.cpp planner_test.cpp
          rungs_test.cpp tiled_planner_test.cpp
  USES snugnet_train)
add_dependencies(plan_test snugnet)

snugnet_library(snugnet_plan SOURCES placement.cpp plan.cpp validator.cpp STANDS_ON snugnet_step)

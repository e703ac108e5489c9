add_executable(make-shapes make_shapes.cpp)
target_link_libraries(make-shapes PRIVATE snugnet_tasks)

# library/ is for an installed Snugnet. The same program must build where Snugnet is a part of the project.
add_executable(train-within library/train_within.cpp)
target_link_libraries(train-within PRIVATE snugnet::snugnet)

add_executable(make-shapes make_shapes.cpp)
target_link_libraries(make-shapes PRIVATE snugnet_data)

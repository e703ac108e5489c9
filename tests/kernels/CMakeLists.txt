snugnet_test(kernels_test SOURCES cases.cpp kernels_test.cpp networks_test.cpp rig.cpp yolo_cases.cpp USES test_reference snugnet_train)
add_dependencies(kernels_test snugnet)

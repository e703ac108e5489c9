snugnet_test(kernels_test
  SOURCES anchor_free_cases.cpp cases.cpp formula_cases.cpp fused_cases.cpp guest_test.cpp head_cases.cpp
          kernels_test.cpp large_test.cpp networks_test.cpp rig.cpp tensor_cases.cpp tiles_test.cpp master_weights_test.cpp
  USES test_reference snugnet_train)
add_dependencies(kernels_test snugnet)

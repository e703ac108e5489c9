add_library(test_reference STATIC anchor_free.cpp formulas.cpp heads.cpp kernels.cpp network.cpp tensors.cpp yolo.cpp)
target_link_libraries(test_reference PUBLIC snugnet_step)
target_include_directories(test_reference PUBLIC ${PROJECT_SOURCE_DIR}/tests)

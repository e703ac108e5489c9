find_package(nlohmann_json REQUIRED)

add_library(mock_nvml MODULE mock_nvml.cpp)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock-driver)

snugnet_test(api_test
  SOURCES checkpoints_test.cpp command_line_test.cpp darknet_commands_test.cpp darknet_memory_test.cpp darknet_test.cpp
          fit_test.cpp memory_test.cpp planning_commands_test.cpp resume_test.cpp tasks_test.cpp training_test.cpp
  USES snugnet snugnet_train nlohmann_json::nlohmann_json)
add_dependencies(api_test mock_nvml snugnet_cli)

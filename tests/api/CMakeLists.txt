find_package(nlohmann_json REQUIRED)

snugnet_test(api_test
  SOURCES command_line_test.cpp darknet_test.cpp memory_test.cpp training_test.cpp
  USES snugnet snugnet_train nlohmann_json::nlohmann_json)
add_dependencies(api_test snugnet_cli)

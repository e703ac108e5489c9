find_package(nlohmann_json REQUIRED)

add_library(mock_nvml MODULE mock_nvml.cpp)
add_library(mock_cuda MODULE mock_cuda.cpp)
add_library(mock_drive MODULE mock_drive.cpp)
add_library(mock_kill MODULE mock_kill.cpp)
set_target_properties(mock_nvml mock_cuda mock_drive mock_kill PROPERTIES CXX_VISIBILITY_PRESET default)
set_target_properties(mock_nvml mock_cuda PROPERTIES
  SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock-driver)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda)

snugnet_test(api_test
  SOURCES built_in_choice_test.cpp built_in_test.cpp
          check_test.cpp checkpoints_test.cpp command_line_test.cpp darknet_commands_test.cpp darknet_memory_test.cpp
          darknet_test.cpp data_sets_test.cpp fit_test.cpp input_faults_test.cpp layouts_test.cpp machine_faults_test.cpp memory_test.cpp
          ordinary_projects_test.cpp outputs_test.cpp planning_commands_test.cpp predicting_test.cpp ranks_test.cpp
          report_page_test.cpp resume_test.cpp runs_test.cpp safetensors_test.cpp scarce_memory_test.cpp
          tasks_test.cpp terminal_test.cpp tiles_test.cpp training_test.cpp
  USES snugnet snugnet_train ${MD_LIBRARY} nlohmann_json::nlohmann_json JPEG::JPEG PNG::PNG TIFF::TIFF)
add_dependencies(api_test mock_cuda mock_drive mock_kill mock_nvml snugnet_cli)

snugnet_test(formats_test
  SOURCES built_in_test.cpp cfg_editor_test.cpp cfg_reader_test.cpp cfg_schedule_test.cpp cfg_tasks_test.cpp
          cuda_cnn_test.cpp limits_test.cpp safetensors_test.cpp state_file_test.cpp weights_test.cpp
  USES snugnet_forecast)

snugnet_test(tasks_test
  SOURCES classes_test.cpp drawing_test.cpp metrics_test.cpp poses_test.cpp samples_test.cpp table_test.cpp
  USES snugnet_tasks JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

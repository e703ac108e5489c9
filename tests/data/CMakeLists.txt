snugnet_test(data_test
  SOURCES checked_images_test.cpp layouts_test.cpp text_files_test.cpp
  USES snugnet_tasks JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

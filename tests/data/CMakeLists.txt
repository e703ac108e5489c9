snugnet_test(data_test
  SOURCES checked_images_test.cpp classes_test.cpp image_test.cpp poses_test.cpp samples_test.cpp text_files_test.cpp
  USES snugnet_data JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

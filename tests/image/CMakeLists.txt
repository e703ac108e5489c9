snugnet_test(image_test SOURCES image_test.cpp USES snugnet_image JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

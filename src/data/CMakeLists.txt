find_package(ZLIB REQUIRED)

snugnet_library(snugnet_data
  SOURCES audit.cpp checked_images.cpp data_file.cpp epoch_order.cpp folders.cpp image_cache.cpp image_check.cpp
          image_list.cpp image_marks.cpp image_set.cpp splits.cpp tally.cpp typical_size.cpp written_path.cpp
  STANDS_ON snugnet_image
  USES ZLIB::ZLIB)

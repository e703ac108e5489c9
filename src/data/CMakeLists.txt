find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

snugnet_library(snugnet_data
  SOURCES
    codecs/bitmap.cpp codecs/jpeg.cpp codecs/orientation.cpp codecs/png.cpp codecs/tiff.cpp
    augmented_samples.cpp data_file.cpp detection_set.cpp drawing.cpp fit_image.cpp image.cpp
    image_cache.cpp labels.cpp resample.cpp sample_layout.cpp shapes.cpp tally.cpp written_path.cpp
  STANDS_ON snugnet_graph
  USES JPEG::JPEG PNG::PNG TIFF::TIFF ${STB_LIBRARY})

# Without fused multiply-adds, every generation of processor makes the same bytes.
set_source_files_properties(resample.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

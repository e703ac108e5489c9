find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

snugnet_library(snugnet_image
  SOURCES canvas.cpp codecs/bitmap.cpp codecs/jpeg.cpp codecs/orientation.cpp codecs/png.cpp codecs/tiff.cpp
          codecs/webp.cpp fit_image.cpp image.cpp resample.cpp warp.cpp
  STANDS_ON snugnet_graph
  USES JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB ${EXIF_LIBRARY} ${STB_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})

# Without fused multiply-adds, every generation of processor makes the same bytes.
set_source_files_properties(resample.cpp warp.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# Only then does GCC make one instruction of a clamp.
set_property(SOURCE resample.cpp APPEND PROPERTY COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)

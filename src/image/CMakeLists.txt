find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)
find_file(SNUGNET_FONT DejaVuSans.ttf REQUIRED DOC "DejaVu Sans, which Debian has in fonts-dejavu-core"
  PATHS /usr/share/fonts /usr/local/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu truetype TTF)

snugnet_library(snugnet_image
  SOURCES canvas.cpp codecs/bitmap.cpp codecs/jpeg.cpp codecs/orientation.cpp codecs/png.cpp codecs/tiff.cpp
          codecs/webp.cpp fit_image.cpp font.cpp image.cpp labels.cpp resample.cpp thumbnail.cpp warp.cpp
  STANDS_ON snugnet_graph
  USES JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB ${EXIF_LIBRARY} ${STB_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})
snugnet_embed_bytes(snugnet_image ${SNUGNET_FONT} font_file)

# Without fused multiply-adds, every generation of processor makes the same bytes.
set_source_files_properties(resample.cpp warp.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# Only then does GCC make one instruction of a clamp.
set_property(SOURCE resample.cpp APPEND PROPERTY COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)

snugnet_library(snugnet_video
  SOURCES address.cpp ffmpeg.cpp frame_parser.cpp matroska.cpp reader.cpp writer.cpp
  STANDS_ON snugnet_image)

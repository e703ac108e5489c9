find_package(nlohmann_json REQUIRED)
find_library(MD_LIBRARY md REQUIRED)

snugnet_library(snugnet_hub
  SOURCES download.cpp metadata.cpp pretrained.cpp
  STANDS_ON snugnet_base
  USES nlohmann_json::nlohmann_json ${MD_LIBRARY})

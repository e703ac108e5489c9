find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet_report SOURCES json.cpp text.cpp STANDS_ON snugnet_base USES nlohmann_json::nlohmann_json)

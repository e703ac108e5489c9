find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

target_sources(snugnet_tasks PRIVATE
  class_table.cpp coco_file.cpp coco_set.cpp data_yaml.cpp label_folders.cpp layout.cpp layout_sets.cpp pixel_boxes.cpp
  voc.cpp)
target_include_directories(snugnet_tasks SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(snugnet_tasks PRIVATE ${YAML_CPP_LIBRARIES} pugixml::pugixml)
target_sources(snugnet_tasks PRIVATE ../fitted_anchors.cpp ../label_files.cpp ../../hold_out.cpp)

find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

snugnet_library(snugnet_tasks
  SOURCES data_lists.cpp data_sets.cpp hold_out.cpp table.cpp

          classification/class_errors.cpp classification/class_folders.cpp classification/class_samples.cpp
          classification/class_set.cpp classification/classification_data.cpp classification/classification_task.cpp
          classification/classifier.cpp classification/packed_sets.cpp

          detection/anchors.cpp detection/augmented_samples.cpp detection/average_precision.cpp detection/box_errors.cpp
          detection/coco_score.cpp detection/detection_data.cpp detection/detection_set.cpp detection/detection_task.cpp
          detection/detector.cpp detection/drawing.cpp detection/fitted_anchors.cpp detection/label_files.cpp
          detection/labels.cpp detection/matching.cpp detection/precision_curve.cpp detection/sample_layout.cpp
          detection/jittered_layout.cpp detection/scoring.cpp detection/shapes.cpp detection/suited_size.cpp
          detection/suppression.cpp

          detection/layouts/class_table.cpp detection/layouts/coco_file.cpp detection/layouts/coco_layout.cpp
          detection/layouts/coco_set.cpp detection/layouts/data_yaml.cpp detection/layouts/label_folders.cpp
          detection/layouts/layout.cpp detection/layouts/layout_sets.cpp detection/layouts/pixel_boxes.cpp
          detection/layouts/plain_layout.cpp detection/layouts/survey.cpp detection/layouts/voc.cpp

          pose/joint_columns.cpp pose/joint_errors.cpp pose/joint_set.cpp pose/pose_data.cpp pose/pose_estimator.cpp
          pose/pose_samples.cpp pose/pose_score.cpp pose/pose_task.cpp pose/skeleton.cpp
  STANDS_ON snugnet_data
  USES nlohmann_json::nlohmann_json pugixml::pugixml ZLIB::ZLIB ${YAML_CPP_LIBRARIES})
target_include_directories(snugnet_tasks SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

if(SNUGNET_FUZZ)  # RapidJSON 1.1 adds to its stack's null pointer to find that it must allocate, which Clang reports
  set_source_files_properties(detection/layouts/coco_file.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()

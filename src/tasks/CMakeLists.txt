find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

snugnet_library(snugnet_tasks
  SOURCES classification/class_folders.cpp classification/class_samples.cpp classification/class_set.cpp
          classification/classifier.cpp classification/packed_sets.cpp data_sets.cpp detection/anchors.cpp
          detection/augmented_samples.cpp detection/average_precision.cpp detection/detection_set.cpp
          detection/detector.cpp detection/drawing.cpp detection/labels.cpp detection/sample_layout.cpp
          detection/shapes.cpp detection/suppression.cpp inference.cpp pose/joint_columns.cpp pose/joint_set.cpp
          pose/pose_estimator.cpp pose/pose_samples.cpp
  STANDS_ON snugnet_data snugnet_runtime
  USES nlohmann_json::nlohmann_json ZLIB::ZLIB)

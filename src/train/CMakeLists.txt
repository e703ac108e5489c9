snugnet_library(snugnet_train
  SOURCES checkpoint_writer.cpp checkpoints.cpp classifier.cpp detector.cpp device_weights.cpp inference.cpp
          loss_chart.cpp pose_estimator.cpp run_folder.cpp sample_pictures.cpp saved_states.cpp trainer.cpp
  STANDS_ON snugnet_runtime snugnet_data snugnet_formats snugnet_metrics)

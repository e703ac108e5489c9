snugnet_test(base_test
  SOURCES base_test.cpp control_groups_test.cpp csv_test.cpp long_files_test.cpp plot_test.cpp workers_test.cpp
  USES snugnet_base)

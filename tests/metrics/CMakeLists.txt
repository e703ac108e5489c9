snugnet_test(metrics_test SOURCES metrics_test.cpp USES snugnet_metrics)

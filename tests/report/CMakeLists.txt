snugnet_test(report_test SOURCES report_test.cpp scores_test.cpp USES snugnet_report)

snugnet_test(runtime_test SOURCES choice_cache_test.cpp USES snugnet_runtime)

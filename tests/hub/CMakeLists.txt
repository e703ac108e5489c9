snugnet_test(hub_test SOURCES hub_test.cpp USES snugnet_hub ${MD_LIBRARY})

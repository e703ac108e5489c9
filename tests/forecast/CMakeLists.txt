snugnet_test(forecast_test
  SOURCES darknet_forecast_test.cpp driver_heap_test.cpp outline_test.cpp setting_search_test.cpp
  USES snugnet_forecast)

include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/architectures.cmake)

function(expect processor cuda oldest_possible)
  snugnet_default_architectures(found ${processor} ${cuda} ${oldest_possible})
  if(NOT found STREQUAL ARGN)
    message(SEND_ERROR "CUDA ${cuda} on ${processor} gives ${found}, not ${ARGN}")
  endif()
endfunction()

expect(x86_64 13.0.88 75 75-real 80-real 90 100-real 120-real)
expect(x86_64 12.4.131 50 50-real 60-real 70-real 75-real 80-real 90)
expect(aarch64 12.6.68 50 50-real 60-real 70-real 75-real 80-real 90 87-real)  # JetPack 6
expect(aarch64 13.0.48 75 75-real 80-real 90 100-real 120-real 87-real 110-real)  # JetPack 7

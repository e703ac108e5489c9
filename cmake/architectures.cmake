# Which GPUs a build is for, unless CUDA_ARCHS says.

# snugnet_default_architectures(RESULT PROCESSOR CUDA_VERSION OLDEST_POSSIBLE)
function(snugnet_default_architectures result processor cuda oldest_possible)
  # Code for X.0 runs on every X.Y, and Hopper's PTX on whatever is newer.
  set(architectures 75-real 80-real 90)
  if(oldest_possible LESS 75)
    list(PREPEND architectures 50-real 60-real 70-real)
  endif()
  if(cuda VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  # But a Jetson runs only code of its own: Orin, and Thor, whose JetPack starts at CUDA 13.
  if(processor MATCHES "^(aarch64|arm64)$")
    list(APPEND architectures 87-real)
    if(cuda VERSION_GREATER_EQUAL 13)
      list(APPEND architectures 110-real)
    endif()
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

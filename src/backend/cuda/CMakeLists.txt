add_library(snugnet-cuda MODULE
  backend.cpp capture.cpp card.cpp check.cpp convolution.cpp cudnn.cpp engine_rules.cpp nccl.cpp own_convolutions.cpp
  activation.cu crossing.cu dense.cu depthwise.cu direct.cu elementwise.cu formulas.cu gates.cu layer_norm.cu
  optimiser.cu resampling.cu strided.cu yolo.cu)
set_target_properties(snugnet-cuda PROPERTIES PREFIX "" CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_link_libraries(snugnet-cuda PRIVATE snugnet_runtime CUDA::cudart_static snugnet_cudnn)
snugnet_install_module(snugnet-cuda)

# A kernel with a stack makes the driver set that much aside for every thread that the card can hold.
set(cuda_options --expt-relaxed-constexpr -Xptxas=--warn-on-local-memory-usage)
list(APPEND cuda_options -Wno-deprecated-gpu-targets)  # CUDA 12.8 and 12.9 raise it for every card before Turing
if(SNUGNET_WERROR)
  list(APPEND cuda_options --Werror=all-warnings)
endif()
target_compile_options(snugnet-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")

snugnet_library(snugnet_step
  SOURCES data_parallel.cpp fusion.cpp gradients.cpp kernel_fusion.cpp lower_filters.cpp lower_heads.cpp
          lower_tensors.cpp lowering.cpp padding.cpp parameters.cpp pass.cpp step.cpp storage.cpp
          tiles/cutter.cpp tiles/halos.cpp tiles/regions.cpp tiles/strided_pieces.cpp tiles/tiles.cpp tiles/tiling.cpp
  STANDS_ON snugnet_kernels)

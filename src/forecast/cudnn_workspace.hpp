#pragma once

#include "cards/cards.hpp"
#include "forecast/darknet_run.hpp"

namespace snugnet {

/// cuDNN ranks its algorithms by rules that it does not publish, so there is a likely choice and a hungriest one.
enum class Appetite : uint8_t { likely, most };

struct ConvolutionProblem {
  int64_t images = 1;
  Shape input;
  Shape output;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t padding = 0;  // both sides together
  int64_t groups = 1;
  bool backward = false;
};

/// What Darknet's calls of cuDNN ask for. The sizes follow from what each algorithm does; which one comes first was
/// read off cuDNN 9.19 on a Hopper card.
class CudnnWorkspace {
 public:
  CudnnWorkspace(const DarknetRun& run, Card card, Appetite appetite)
      : run_(run), card_(std::move(card)), appetite_(appetite) {}

  /// Darknet takes the first fp32 algorithm that needs less than `limit`, but its fp16 algorithms whatever they need.
  Bytes bytes(const ConvolutionProblem& problem, Bytes limit) const;

 private:
  Bytes implicit_gemm_bytes(const ConvolutionProblem& problem) const;
  Bytes half_bytes(const ConvolutionProblem& problem) const;
  bool picks_fft(const ConvolutionProblem& problem) const;

  DarknetRun run_;
  Card card_;
  Appetite appetite_;
};

}  // namespace snugnet

#pragma once

#include <cudnn_graph.h>
#include <fmt/core.h>

#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "base/error.hpp"

namespace snugnet::cuda {

inline void check(cudnnStatus_t status, std::string_view doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::string detail(512, '\0');
  cudnnGetLastErrorString(detail.data(), detail.size());
  throw Error(fmt::format("cuDNN failed while {}: {}", doing, cudnnGetErrorString(status)), detail.c_str());
}

/// Owns one of cuDNN's backend descriptors, and finds each attribute's type from its C++ type.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    check(cudnnBackendCreateDescriptor(type, &created), "creating a descriptor");
    raw_.reset(created, cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

  template <class Value>
  Descriptor& set(cudnnBackendAttributeName_t name, std::initializer_list<Value> values) {
    return set(name, type_of<Value>(), values.size(), values.begin());
  }

  template <class Value>
  Descriptor& set(cudnnBackendAttributeName_t name, Value value) {
    return set(name, type_of<Value>(), 1, &value);
  }

  /// Also keeps `part` alive, since cuDNN may hold on to it.
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
    parts_.push_back(part);
    cudnnBackendDescriptor_t raw_part = part.raw();
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &raw_part);
  }

  bool try_finish() const { return cudnnBackendFinalize(raw()) == CUDNN_STATUS_SUCCESS; }

  Descriptor& finish() {
    check(cudnnBackendFinalize(raw()), "describing a convolution");
    return *this;
  }

  template <class Value>
  std::vector<Value> get(cudnnBackendAttributeName_t name, int64_t most = 1) const {
    std::vector<Value> values(most);
    values.resize(get(name, type_of<Value>(), most, values.data()));
    return values;
  }

  /// An attribute that holds descriptors of this type. Empty if cuDNN has none to give.
  std::vector<Descriptor> get_parts(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                    int64_t most) const {
    std::vector<Descriptor> parts;
    std::vector<cudnnBackendDescriptor_t> raw_parts;
    for (int64_t index = 0; index < most; ++index) raw_parts.push_back(parts.emplace_back(type).raw());
    int64_t count = 0;
    const auto status =
        cudnnBackendGetAttribute(raw(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &count, raw_parts.data());
    parts.erase(parts.begin() + (status == CUDNN_STATUS_SUCCESS ? std::min(count, most) : 0), parts.end());
    for (Descriptor& part : parts) part.parts_.push_back(*this);
    return parts;
  }

 private:
  template <class Value>
  static constexpr cudnnBackendAttributeType_t type_of() {
    if constexpr (std::is_same_v<Value, int64_t>)
      return CUDNN_TYPE_INT64;
    else if constexpr (std::is_same_v<Value, float>)
      return CUDNN_TYPE_FLOAT;
    else if constexpr (std::is_same_v<Value, void*>)
      return CUDNN_TYPE_VOID_PTR;
    else if constexpr (std::is_same_v<Value, cudnnHandle_t>)
      return CUDNN_TYPE_HANDLE;
    else if constexpr (std::is_same_v<Value, cudnnDataType_t>)
      return CUDNN_TYPE_DATA_TYPE;
    else if constexpr (std::is_same_v<Value, cudnnConvolutionMode_t>)
      return CUDNN_TYPE_CONVOLUTION_MODE;
    else if constexpr (std::is_same_v<Value, cudnnBackendHeurMode_t>)
      return CUDNN_TYPE_HEUR_MODE;
    else if constexpr (std::is_same_v<Value, cudnnBackendNumericalNote_t>)
      return CUDNN_TYPE_NUMERICAL_NOTE;
    else {
      static_assert(std::is_same_v<Value, cudnnBackendBehaviorNote_t>);
      return CUDNN_TYPE_BEHAVIOR_NOTE;
    }
  }

  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, size_t count,
                  const void* values) {
    check(cudnnBackendSetAttribute(raw(), name, type, static_cast<int64_t>(count), values), "setting an attribute");
    return *this;
  }

  int64_t get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t most, void* values) const {
    int64_t count = 0;
    check(cudnnBackendGetAttribute(raw(), name, type, most, &count, values), "reading an attribute");
    return std::min(count, most);
  }

  std::vector<Descriptor> parts_;
  std::shared_ptr<std::remove_pointer_t<cudnnBackendDescriptor_t>> raw_;
};

}  // namespace snugnet::cuda

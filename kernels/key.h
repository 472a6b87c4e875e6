// Keys for caches and batches.
#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <type_traits>

#include "kernels/view.h"
#include "opserve/operation.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// Writes values as bytes. Lists carry their lengths, so different values give different keys.
class KeyWriter {
 public:
  KeyWriter() { bytes_.reserve(256); }

  template <class... T>
  KeyWriter& Add(const T&... values) {
    (Put(values), ...);
    return *this;
  }

  std::string Take() { return std::move(bytes_); }

 private:
  template <class T>
  requires std::is_scalar_v<T>
  void Put(const T& value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value)); }

  template <class T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }

  template <std::ranges::range List>
  void Put(const List& list) {
    Put(static_cast<uint32_t>(list.size()));
    for (const auto& item : list) Put(item);
  }

  void Put(const std::string& text);
  void Put(const Scalar& value);
  void Put(const TensorSpec& spec);
  void Put(const View& view) { Add(view.shape, view.strides, view.offset); }
  void Put(const Operation& operation);
  void Put(const Step& step);

  std::string bytes_;
};

}  // namespace opserve

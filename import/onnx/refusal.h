// How the importer gives up. A node becomes many small steps of which any can fail, so inside this
// folder an error is thrown. The functions that other folders call give it back as a status.
#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace opserve::onnx {

struct Refusal {
  absl::Status status;
};

// The model, or the lengths of this call, break ONNX's rules.
template <class... Text>
[[noreturn]] void Refuse(const Text&... text) {
  throw Refusal{absl::InvalidArgumentError(absl::StrCat(text...))};
}

// ONNX allows it, but opserve cannot do it.
template <class... Text>
[[noreturn]] void Unsupported(const Text&... text) {
  throw Refusal{absl::UnimplementedError(absl::StrCat(text...))};
}

template <class T>
T ValueOrRefuse(absl::StatusOr<T> result) {
  if (!result.ok()) throw Refusal{result.status()};
  return *std::move(result);
}

}  // namespace opserve::onnx

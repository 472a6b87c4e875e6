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

inline void OkOrRefuse(const absl::Status& status) {
  if (!status.ok()) throw Refusal{status};
}

template <class T>
T ValueOrRefuse(absl::StatusOr<T> result) {
  OkOrRefuse(result.status());
  return *std::move(result);
}

// The result of `work`, or its refusal.
template <class Work>
auto Attempt(const Work& work) -> absl::StatusOr<decltype(work())> {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

}  // namespace opserve::onnx

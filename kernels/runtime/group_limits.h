// A kernel's work-group limit is known only once it is built. A program whose groups turn out too
// large is remembered in DeviceTraits::refuses, so planning again gives one with smaller groups.
#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace opserve {

inline constexpr absl::string_view kGroupTooLargeKey = "opserve/group_too_large";

inline absl::Status GroupTooLarge(size_t items) {
  absl::Status error =
      absl::UnimplementedError(absl::StrCat("the device refuses work-groups of ", items, " items"));
  error.SetPayload(kGroupTooLargeKey, absl::Cord());
  return error;
}

inline bool IsGroupTooLarge(const absl::Status& error) {
  return error.GetPayload(kGroupTooLargeKey).has_value();
}

// Calls `plan_and_load`, which gives an absl::StatusOr, until the groups fit.
template <class Function>
auto InGroupsThatFit(const Function& plan_and_load) {
  auto loaded = plan_and_load();
  while (IsGroupTooLarge(loaded.status())) loaded = plan_and_load();
  return loaded;
}

}  // namespace opserve

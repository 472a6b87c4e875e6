// The rules that all fields of the native API share.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "opserve/enums.h"

namespace opserve::wire {

// A field that a newer caller set may change the result, so it is never ignored.
inline absl::Status CheckKnownFields(const google::protobuf::Message& message) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  if (unknown.empty()) return absl::OkStatus();
  return Invalid(message.GetTypeName(), " has the unknown field number ", unknown.field(0).number(),
                 "; is the client newer than the server?");
}

template <NamedEnum E>
int EnumNumber(E value) {
  return static_cast<int>(value) + 1;
}

// The value with this number in the field called `name`. Nothing if it is unspecified.
template <NamedEnum E>
absl::StatusOr<std::optional<E>> DecodeEnum(absl::string_view name, int number) {
  if (number == 0) return std::optional<E>();
  if (number < 0 || number > std::ssize(NamesOf(E{}))) {
    return Invalid(name, " has the unknown number ", number, "; there are ",
                   absl::StrJoin(NamesOf(E{}), ", "));
  }
  return std::optional(static_cast<E>(number - 1));
}

}  // namespace opserve::wire

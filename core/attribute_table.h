// Each operator's attributes by name. The wire format, the command line and cache keys all derive
// from this one table.
#pragma once

#include <type_traits>
#include <variant>

#include "core/attribute_lists.h"
#include "opserve/operation.h"

namespace opserve {

// Calls visit(name, field, help) for each attribute of `operation`. A field is a bool, an int64_t,
// a Scalar, a NamedEnum, a vector of int64_t or float, or a std::optional of one of those.
template <class Visit>
void ForEachAttribute(Operation& operation, Visit visit) {
  std::visit([&](auto& options) { ListAttributes(options, visit); }, operation);
}

template <class Visit>
void ForEachAttribute(const Operation& operation, Visit visit) {
  // The fields reach `visit` as constants, so nothing is written.
  ForEachAttribute(
      const_cast<Operation&>(operation),
      [&](const char* name, const auto& field, const char* help) { visit(name, field, help); });
}

}  // namespace opserve

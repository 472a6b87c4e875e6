// The length of an axis, which may be known only when a request comes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "absl/strings/string_view.h"

namespace opserve {

// It has the form factor * symbol + offset. Any other function of unknown lengths is a new symbol.
// Equal ones have the same value in every request, and unequal ones may or may not.
class Dim {
 public:
  Dim(int64_t length = 0) : offset_(length) {}  // NOLINT(google-explicit-constructor)

  // Without `arguments`, an input's own length. With them, some function of theirs.
  static Dim Symbol(absl::string_view name, std::initializer_list<Dim> arguments = {});

  bool known() const { return factor_ == 0; }
  int64_t length() const { return offset_; }  // If it is known.

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator/(const Dim& a, const Dim& b);  // Rounds down. `b` is positive.
  bool operator==(const Dim&) const = default;

 private:
  Dim(int64_t factor, uint64_t symbol, int64_t offset)
      : factor_(factor), symbol_(factor == 0 ? 0 : symbol), offset_(offset) {}

  int64_t factor_ = 0;
  uint64_t symbol_ = 0;  // A hash of its name and arguments.
  int64_t offset_ = 0;
};

// Outermost first.
using Dims = std::vector<Dim>;

}  // namespace opserve

// Turns the indices of a gather or a scatter into the numbers of the rows that they name.
#pragma once

#include <vector>

#include "kernels/op.h"
#include "kernels/view.h"

namespace opserve {

// Each position of a box has a tuple of indices. Its row is its place in `box`, plus each index of
// the tuple times the stride of that index's axis. A negative index counts from the end.
struct Locator {
  View box;      // With no offset.
  View indexed;  // The axes that a tuple indexes: at least one, and none is empty.
};

// From dense tuples of s32 or s64, it gives an s64 for each position. An index out of range is a
// fault, and gives -1.
OpPtr MakeLocate(Locator locator);

}  // namespace opserve

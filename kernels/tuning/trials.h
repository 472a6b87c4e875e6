// What can be tuned, and the work by which each choice is judged.
#pragma once

#include <vector>

#include "kernels/operators.h"
#include "kernels/tuning/tuner.h"

namespace opserve {

struct Trial {
  std::string name;
  Operation operation;
  std::vector<Operands> work;      // Shapes whose times count alike.
  std::vector<Tuning> candidates;  // Each replaces some defaults. None changes a result's bytes.
};

// The trials for one kernel shape. No setting is in two of them.
std::vector<Trial> Trials(KernelShape shape);

}  // namespace opserve

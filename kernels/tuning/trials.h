// What can be tuned, and the work by which each choice is judged.
#pragma once

#include <vector>

#include "kernels/operators.h"
#include "kernels/tuning/tuner.h"

namespace opserve {

struct TrialWork {
  OpPtr op;
  Operands operands;
};

struct Trial {
  std::string name;
  std::vector<TrialWork> work;     // Shapes whose times count alike.
  std::vector<Tuning> candidates;  // Each replaces some defaults. None changes a result's bytes.
};

// Each sets `setting` to one of the values.
std::vector<Tuning> CandidatesOf(const std::string& setting, const std::vector<int>& values);

// Those of the kernels that only models use.
std::vector<Trial> ModelTrials(KernelShape shape);

// All trials for one kernel shape. No setting is in two of them.
std::vector<Trial> Trials(KernelShape shape);

}  // namespace opserve

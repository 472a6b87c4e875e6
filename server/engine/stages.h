// Runs the stages of a model one after another. Each batches with the like stages of other calls.
#pragma once

#include <functional>

#include "server/engine/engines.h"

namespace opserve {

// Called with the job of each later stage, before its inputs are placed.
using StageHook = std::function<absl::Status(Job&)>;

// Makes `job`, whose plan has a next stage, call its `done` only with the result of the last.
void ChainStages(Job& job, Engines& engines, StageHook prepare);

}  // namespace opserve

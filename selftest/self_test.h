// Tries the kernels on a device that the project has never seen.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "kernels/runtime/device.h"

namespace opserve::testing {

struct SelfTestReport {
  int passed = 0;  // All count groups of cases, each of which needs a program or two.
  int failed = 0;
  int unsupported = 0;  // By the device, like f64 on many.
  int not_reached = 0;
};

// Takes the operators in turn, and starts no group of cases after `limit`. `print` gets a line for
// each group, which for a failure goes on with the case.
SelfTestReport SelfTest(Device& device, std::chrono::duration<double> limit,
                        const std::function<void(const std::string&)>& print);

}  // namespace opserve::testing

// Checks and times one operator on random data that is already on the device.
#pragma once

#include <map>

#include "kernels/operators.h"
#include "kernels/runtime/queue.h"
#include "opserve/tensor.h"

namespace opserve::bench {

struct Case {
  Operation operation;
  Operands operands;
  std::map<std::string, int> tuning;
};

class Workload {
 public:
  Workload(Device& device, Queue& queue) : device_(device), queue_(queue) {}

  // The plan that the server would make.
  absl::StatusOr<LoadedPlan> Load(const Case& c) const;

  // Fails if the result is wrong. Otherwise gives the median seconds of a run.
  absl::StatusOr<double> Time(const Case& c, bool check, double budget_seconds);

 private:
  // Random elements of one type, which all cases of that type share.
  struct Data {
    Bytes host;
    std::vector<Buffer> copies;
  };

  absl::StatusOr<const Data*> DataFor(const TensorSpec& x, int64_t copies);
  absl::Status Check(const Case& c, std::vector<std::optional<Tensor>> inputs, const TensorSpec& y,
                     const Buffer& output);

  Device& device_;
  Queue& queue_;
  std::map<DType, Data> data_;
};

}  // namespace opserve::bench

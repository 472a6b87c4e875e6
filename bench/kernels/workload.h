// Checks and times one operator on random data that is already on the device.
#pragma once

#include <future>
#include <map>

#include "kernels/operators.h"
#include "kernels/tuning/timing.h"
#include "opserve/tensor.h"

namespace opserve::bench {

struct Case {
  std::string name;
  Operation operation;
  Operands operands;

  // It must be valid.
  double arithmetic() const {
    const OpPtr op = MakeOp(operation);
    return WorkOf(*op, *Invoke(*op, operands)).arithmetic;
  }
  std::map<std::string, int> tuning;
};

class Workload {
 public:
  Workload(Device& device, const Stopwatch& stopwatch)
      : device_(device), stopwatch_(stopwatch), queue_(stopwatch.queue()) {}

  // The plan that the server would make.
  absl::StatusOr<LoadedPlan> Load(const Case& c) const;

  // Runs the case once. The result is judged on another thread, since a reference is slow.
  absl::StatusOr<std::future<absl::Status>> Check(const Case& c);

  // The median seconds of a run.
  absl::StatusOr<double> Time(const Case& c, double budget_seconds);

 private:
  // Random elements of one type, which all cases of that type share. Each copy holds the start.
  struct Data {
    Bytes host;
    std::vector<Buffer> copies;
  };

  // A case with all its buffers, and enough copies of x and y to outrun any cache.
  struct Ready {
    LoadedPlan plan;
    TensorSpec y;
    std::vector<std::optional<Tensor>> inputs;
    std::vector<Buffer> operands;
    std::vector<Buffer> xs;
    std::vector<Buffer> ys;
    std::vector<Buffer> scratch;
  };

  absl::Status AddX(const TensorSpec& x, size_t copies, Ready& ready);
  absl::StatusOr<Ready> Prepare(const Case& c, bool rotate);
  absl::Status Enqueue(Ready& ready, size_t call);

  Device& device_;
  const Stopwatch& stopwatch_;
  Queue& queue_;
  std::map<DType, Data> data_;
};

}  // namespace opserve::bench

// Launches that run as one relay keep their order, among themselves and with other commands.

#include "kernels/common/planning.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/product/errands.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/product.h"
#include "kernels/runtime/queue.h"
#include "tests/kernels/harness.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

constexpr int64_t kRows = 301, kWidth = 2 * int64_t{PANEL};

// A product of [kRows, kWidth] and a square, as a device of so many cores would cut it.
LoadedPlan LayerFor(int cores) {
  const OpPtr op =
      MakeProductOp({.a = View::Dense({kRows, kWidth}), .b = {{kRows}, {0}}, .columns = kWidth});
  const Operands operands{TensorSpec{DType::kF32, {kRows, kWidth}},
                          TensorSpec{DType::kF32, {1, 2, kWidth, PANEL}}};
  DeviceTraits traits = TestDevice().traits();
  traits.compute_units = cores;
  return TestDevice().Load(Plan(*op, Invoke(*op, operands).value(), traits).value()).value();
}

// Packed. It moves each column of x one to the right, and the last to the front.
std::vector<float> Rotation() {
  std::vector<float> b(kWidth * kWidth);
  for (int64_t from = 0; from < kWidth; ++from) {
    const int64_t to = (from + 1) % kWidth;
    b[(to / PANEL * kWidth + from) * PANEL + to % PANEL] = 1;
  }
  return b;
}

TEST(Relay, TakesTheFiltersAndMeansBetweenProducts) {
  const Launch product = LayerFor(2).plan.launches[0];
  if (!product.relays) GTEST_SKIP() << "this device has no relays";
  const auto of = [](Shape shape) { return TensorSpec{DType::kF32, std::move(shape)}; };
  const FilterAxis axis{DivisorOf(15), 15, 3, 1, 1};
  const std::array<std::pair<OpPtr, Operands>, 2> layers{
      {{MakeFilterOp({axis, axis, kWidth, FusedActivation{}.Params(), 1, 0}),
        {of({1, 15, 15, kWidth}), of({3, 3, kWidth}), of({kWidth})}},
       {MakeColumnMeanOp(), {of({1, kRows, kWidth})}}}};
  for (const auto& [op, operands] : layers) {
    ASSERT_OK_AND_ASSIGN(const LaunchPlan plan,
                         Plan(*op, Invoke(*op, operands).value(), TestDevice().traits()));
    for (const Launch& launch : plan.launches) {
      EXPECT_TRUE(launch.relays && launch.program == product.program) << op->name();
    }
  }
}

TEST(Relay, KeepsTheOrderOfItsLaunches) {
  // Each cut differs from the one before it, so that a group reads what several others wrote.
  const std::array layers{LayerFor(1), LayerFor(40), LayerFor(3), LayerFor(7)};
  if (!layers[0].plan.launches[0].relays) GTEST_SKIP() << "this device has no relays";
  std::vector<float> x(kRows * kWidth);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i);
  const auto rotated = [&](int64_t turns) {
    std::vector<float> y = x;
    for (auto row = y.begin(); row != y.end(); row += kWidth) {
      std::rotate(row, row + (kWidth - turns), row + kWidth);
    }
    return y;
  };
  const std::vector<float> rotation = Rotation();
  const auto allocate = [](size_t floats) {
    return TestDevice().Allocate(static_cast<int64_t>(floats * sizeof(float))).value();
  };
  const Buffer b = allocate(rotation.size());
  std::array buffers{allocate(x.size()), allocate(x.size())};
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open(TestDevice()));
  ASSERT_OK(queue->Write(std::as_bytes(std::span(rotation)), b));

  for (int round = 0; round < 200; ++round) {
    std::vector<float> midway(x.size()), last(x.size());
    ASSERT_OK(queue->Write(std::as_bytes(std::span(x)), buffers[0]));
    for (int turn = 1; turn <= 29; ++turn) {
      const std::array operands{buffers[0], b};
      EXPECT_OK(queue->Run(layers[turn % layers.size()], {operands, {&buffers[1], 1}, {}}));
      std::swap(buffers[0], buffers[1]);
      if (turn == 11) {
        EXPECT_OK(queue->Read(buffers[0], 0, std::as_writable_bytes(std::span(midway))));
      }
    }
    ASSERT_OK_AND_ASSIGN(const QueueReport report, queue->Finish());
    ASSERT_OK(queue->Read(buffers[0], 0, std::as_writable_bytes(std::span(last))));
    ASSERT_OK(queue->Finish());
    EXPECT_EQ(report.launches, 29);
    ASSERT_EQ(midway, rotated(11));
    ASSERT_EQ(last, rotated(29));
  }
}

}  // namespace
}  // namespace opserve::testing

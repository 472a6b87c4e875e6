// The size of the device and its tuning choose a product's tile, and change none of its bytes.

#include <set>

#include "kernels/common/planning.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/product.h"
#include "kernels/tuning/trials.h"
#include "selftest/reference/random.h"
#include "tests/kernels/harness.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

class ProductTiles : public ::testing::TestWithParam<KernelShape> {
 protected:
  // Runs the work as devices of many sizes would, untuned and with each candidate.
  void ExpectOneResult(const TrialWork& work) {
    reference::Inputs inputs;
    for (const std::optional<TensorSpec>& operand : work.operands) {
      inputs.emplace_back(reference::RandomTensor(*operand, inputs.size()));
    }
    ASSERT_OK_AND_ASSIGN(const Invocation call, Invoke(*work.op, work.operands));
    std::vector<Tuning> tunings{{}};
    for (const Trial& trial : ModelTrials(GetParam())) {
      tunings.insert(tunings.end(), trial.candidates.begin(), trial.candidates.end());
    }
    std::optional<Tensor> first;
    for (const int units : {1, 5, 24, 1000}) {
      for (const Tuning& tuning : tunings) {
        DeviceTraits traits = TraitsFor(GetParam());
        traits.compute_units = units;
        traits.tuning = tuning;
        ASSERT_OK_AND_ASSIGN(const LaunchPlan plan, Plan(*work.op, call, traits));
        const Launch& launch = plan.launches[0];
        kernels_.emplace(launch.program.source, launch.kernel);
        if (!plans_.emplace(launch.program.options, launch.params).second) continue;
        const std::array trips{Trip{{inputs}}};
        ASSERT_OK_AND_ASSIGN(const auto outcomes,
                             Rig(TestDevice(), traits).Run(*work.op, call, inputs, trips));
        const Tensor y{call.y(), outcomes[0][0].outputs[0]};
        if (!first) first = y;
        EXPECT_OK(CheckIdentical(y, *first)) << launch.kernel << " on " << units << " units";
      }
    }
  }

  std::set<std::pair<std::string, std::string>> kernels_;
  std::set<std::pair<std::string, std::vector<std::byte>>> plans_;
};

TEST_P(ProductTiles, GiveTheSameBytes) {
  for (const DType type : {DType::kF32, DType::kF16}) {
    // The first is stored in vectors. The rows of the second are not even read in them.
    for (const auto& [depth, columns, function] :
         {std::tuple(648L, 248L, Fn::kClip), {75, 119, Fn::kSilu}}) {
      constexpr int64_t kRows = 250;
      const MatrixProduct product{.a = View::Dense({kRows, depth}),
                                  .b = {{kRows}, {0}},
                                  .columns = columns,
                                  .bias = View::Dense({columns}).Broadcast({kRows, columns}),
                                  .residual = View::Dense({kRows, columns}),
                                  .activation = {function}};
      ExpectOneResult({MakeProductOp(product),
                       {TensorSpec{type, {kRows, depth}},
                        TensorSpec{type, {1, CeilDiv(columns, PANEL), depth, PANEL}},
                        TensorSpec{type, {columns}}, TensorSpec{type, {kRows, columns}}}});
    }
  }
  const size_t gpu_tiles = TraitsFor(GetParam()).nvidia == 9 ? 5 + 6 : 5;
  EXPECT_EQ(kernels_.size(), GetParam() == KernelShape::kGpu ? gpu_tiles : 1);
  EXPECT_GE(plans_.size(), 12);
}

// NVIDIA's capability 9 has a program of its own for aligned matrices.
TEST(ProductPrograms, OfOneDeviceGiveTheSameBytes) {
  const DeviceTraits newer = TraitsFor(KernelShape::kGpu);
  if (newer.nvidia != 9) GTEST_SKIP() << "this device has one program";
  DeviceTraits older = newer;
  older.nvidia = 8;
  constexpr int64_t kRows = 250, kDepth = 712, kColumns = 248;
  const OpPtr op = MakeProductOp({.a = View::Dense({kRows, kDepth}),
                                  .b = {{kRows}, {0}},
                                  .columns = kColumns,
                                  .bias = View::Dense({kColumns}).Broadcast({kRows, kColumns}),
                                  .residual = View::Dense({kRows, kColumns}),
                                  .activation = {Fn::kSilu}});
  for (const DType type : {DType::kF16, DType::kBF16}) {
    reference::Inputs inputs;
    for (const Shape& shape : {Shape{kRows, kDepth},
                               {1, CeilDiv(kColumns, PANEL), kDepth, PANEL},
                               {kColumns},
                               {kRows, kColumns}}) {
      inputs.emplace_back(reference::RandomTensor({type, shape}, inputs.size()));
    }
    ASSERT_OK_AND_ASSIGN(const Invocation call, Invoke(*op, OperandsOf(inputs)));
    const std::array trips{Trip{{inputs}}};
    ASSERT_OK_AND_ASSIGN(const auto one, Rig(TestDevice(), newer).Run(*op, call, inputs, trips));
    ASSERT_OK_AND_ASSIGN(const auto other, Rig(TestDevice(), older).Run(*op, call, inputs, trips));
    EXPECT_NE(Plan(*op, call, newer)->launches[0].program.source,
              Plan(*op, call, older)->launches[0].program.source);
    EXPECT_OK(CheckIdentical({call.y(), one[0][0].outputs[0]}, {call.y(), other[0][0].outputs[0]}));
  }
}

TEST_P(ProductTiles, OfAFilterGiveTheSameBytes) {
  const FilterAxis axis{DivisorOf(15), 15, 3, 1, 1};
  ExpectOneResult({MakeFilterOp({axis, axis, 40, FusedActivation{}.Params(), 1, 0}),
                   {TensorSpec{DType::kF32, {2, 15, 15, 40}}, TensorSpec{DType::kF32, {3, 3, 40}},
                    TensorSpec{DType::kF32, {40}}}});
  EXPECT_GE(plans_.size(), 3);
}

// Not among the tests of a kernel shape, whose builds may be unoptimised: it is PoCL's optimiser
// that can let the items past the last column store.
TEST(ProductColumns, EndAnywhereInATileOfAGpu) {
  constexpr int64_t kRows = 99, kDepth = 16;
  std::vector<float> a(kRows * kDepth);
  for (int64_t row = 0; row < kRows; ++row) {
    a[row * kDepth] = static_cast<float>(1000 * row), a[row * kDepth + 1] = 1;
  }
  const DeviceTraits traits = TraitsFor(KernelShape::kGpu);
  for (int64_t columns = 1; columns <= 2 * PANEL + 5; ++columns) {
    const int64_t panels = CeilDiv(columns, PANEL);
    std::vector<float> b(panels * kDepth * PANEL), y(kRows * columns);
    for (int64_t n = 0; n < columns; ++n) {
      const int64_t top = n / PANEL * kDepth * PANEL + n % PANEL;
      b[top] = 1, b[top + PANEL] = static_cast<float>(n);
      for (int64_t row = 0; row < kRows; ++row)
        y[row * columns + n] = static_cast<float>(1000 * row + n);
    }
    const reference::Inputs inputs{Tensor::Of({kRows, kDepth}, a),
                                   Tensor::Of({1, panels, kDepth, PANEL}, b)};
    const OpPtr op =
        MakeProductOp({.a = View::Dense({kRows, kDepth}), .b = {{kRows}, {0}}, .columns = columns});
    ASSERT_OK_AND_ASSIGN(const Invocation call, Invoke(*op, OperandsOf(inputs)));
    const std::array trips{Trip{{inputs}}};
    ASSERT_OK_AND_ASSIGN(const auto outcomes,
                         Rig(TestDevice(), traits).Run(*op, call, inputs, trips));
    EXPECT_OK(
        CheckIdentical({call.y(), outcomes[0][0].outputs[0]}, Tensor::Of({kRows, columns}, y)))
        << columns << " columns";
  }
}

INSTANTIATE_TEST_SUITE_P(, ProductTiles, ::testing::ValuesIn(TestShapes()),
                         [](const auto& shape) { return NameOf(shape.param); });

}  // namespace
}  // namespace opserve::testing

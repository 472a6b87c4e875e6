// Every family of random requests, in each kernel shape. Tests are named like "cpu_pad_1byte_edge".
#include <algorithm>

#include "opserve/attributes.h"
#include "tests/kernels/cases.h"
#include "tests/kernels/harness.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

struct Subject {
  KernelShape shape;
  Family family;

  std::string name() const { return absl::StrCat(NameOf(shape), "_", family.name); }
  friend void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name(); }
};

std::vector<Subject> Subjects() {
  const Settings settings = ReadSettings();
  std::vector<Subject> subjects;
  for (const KernelShape shape : TestShapes()) {
    for (const auto list :
         {ConvertFamilies, MovementFamilies, ReduceFamilies, ConvolutionFamilies}) {
      for (Family& family : list()) {
        if ((family.covering || settings.all) && !(family.large && settings.small)) {
          subjects.push_back({shape, std::move(family)});
        }
      }
    }
  }
  return subjects;
}

// One family of each operator and layout, for the tests that need programs of their own.
std::vector<Subject> FewSubjects() {
  constexpr std::array kChosen{"convert_f16_s8qaxis",
                               "pad_4byte_reflect",
                               "transpose_4byte",
                               "resize_u8_nhwc_antialias",
                               "reduce_f32",
                               "reduce_f32_apart",
                               "depthwise_f32_nchw_3x3",
                               "depthwise_f32_nhwc_3x3",
                               "pointwise_f32_nchw",
                               "pointwise_f32_nhwc"};
  std::vector<Subject> subjects = Subjects();
  std::erase_if(subjects, [&](const Subject& subject) {
    return std::ranges::count(kChosen, subject.family.name) == 0;
  });
  return subjects;
}

std::vector<Subject> QuantizingSubjects() {
  std::vector<Subject> subjects = Subjects();
  std::erase_if(subjects,
                [](const Subject& subject) { return subject.family.name != "convert_f32_u8q"; });
  return subjects;
}

// Few enough for PoCL to build, unless all families are asked for.
std::vector<Subject> ByteSubjects() {
  std::vector<Subject> subjects = Subjects();
  std::erase_if(subjects, [all = ReadSettings().all](const Subject& subject) {
    const std::string name = subject.name();
    return all ? !name.starts_with("gpu_depthwise_u8") && !name.starts_with("gpu_depthwise_s8")
               : name != "gpu_depthwise_u8s8_nhwc_3x3" &&
                     !name.starts_with("gpu_depthwise_u8u8_nchw_5x5");
  });
  return subjects;
}

std::vector<ProgramSpec> ProgramsOf(const LaunchPlan& plan) {
  std::vector<ProgramSpec> programs;
  for (const Launch& launch : plan.launches) programs.push_back(launch.program);
  programs.erase(std::unique(programs.begin(), programs.end()), programs.end());
  return programs;
}

class Operator : public ::testing::TestWithParam<Subject> {
 protected:
  // Stops at the first case that fails, and describes it.
  void ForEachCase(int count, const std::function<void(const Case&)>& test) {
    const Family& family = GetParam().family;
    if (family.large) count = (count + 11) / 12;
    if (settings_.small) count = (count + 5) / 6;
    for (int i = 0; i < count * std::max(settings_.scale, 1) && !HasFailure(); ++i) {
      const Case drawn = family.draw(draw_);
      SCOPED_TRACE(
          absl::StrCat("OPSERVE_TEST_SEED=", settings_.seed, ", case ", i, ": ", drawn.ToString()));
      test(drawn);
    }
  }

  void ExpectAccurate(const Case& drawn, const DeviceTraits& traits) {
    const absl::StatusOr<Tensor> y = RunAlone(drawn.operation, drawn.inputs, traits);
    ASSERT_OK(y);
    // An element of a large convolution costs the reference thousands of terms.
    const bool costly = drawn.inputs.size() > 1 && GetParam().family.large;
    EXPECT_OK(reference::CheckResult(drawn.operation, drawn.inputs, *y,
                                     {costly ? 5'000 : 200'000, draw_.Bits()}));
  }

  void ExpectUnchanged(const Case& drawn, const DeviceTraits& traits, int parts = 1) {
    ASSERT_OK_AND_ASSIGN(const Tensor usual, RunAlone(drawn.operation, drawn.inputs, traits_));
    ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(drawn.operation, drawn.inputs, traits, parts));
    EXPECT_OK(CheckIdentical(y, usual));
  }

  const Settings settings_ = ReadSettings();
  const DeviceTraits traits_ = TraitsFor(GetParam().shape);
  Draw draw_{settings_, ::testing::UnitTest::GetInstance()->current_test_info()->name()};
};

TEST_P(Operator, MatchesTheReference) {
  ForEachCase(24, [&](const Case& drawn) { ExpectAccurate(drawn, traits_); });
}

TEST_P(Operator, GivesEachJobOfABatchItsOwnBytes) {
  int turn = 0;
  ForEachCase(6, [&](const Case& drawn) {
    const int jobs = std::array{3, 17, 2}[turn++ % 3];
    std::vector<Tensor> xs(jobs);
    for (Tensor& x : xs) x = draw_.Values(drawn.inputs[0]->spec, drawn.x_values);
    ASSERT_OK_AND_ASSIGN(const auto ys, RunBatch(drawn.operation, xs, drawn.inputs, traits_));
    reference::Inputs inputs = drawn.inputs;
    for (int job = 0; job < jobs; ++job) {
      inputs[0] = xs[job];
      ASSERT_OK_AND_ASSIGN(const Tensor alone, RunAlone(drawn.operation, inputs, traits_));
      ASSERT_OK(CheckIdentical(ys[job], alone)) << "job " << job << " of " << jobs;
    }
    const Operands operands = OperandsOf(inputs);
    ASSERT_OK_AND_ASSIGN(const LaunchPlan one, Plan(drawn.operation, operands, 1, traits_));
    ASSERT_OK_AND_ASSIGN(const LaunchPlan many, Plan(drawn.operation, operands, jobs, traits_));
    EXPECT_TRUE(ProgramsOf(many) == ProgramsOf(one)) << jobs << " jobs need other programs";
  });
}

TEST_P(Operator, CanBeQueuedInParts) {
  ForEachCase(3, [&](const Case& drawn) { ExpectUnchanged(drawn, traits_, 3); });
}

class OtherDevice : public Operator {};

TEST_P(OtherDevice, WideIndicesChangeNoByte) {
  DeviceTraits traits = traits_;
  traits.max_narrow_elements = 0;
  ForEachCase(12, [&](const Case& drawn) { ExpectUnchanged(drawn, traits); });
}

TEST_P(OtherDevice, SmallGroupsChangeNoByte) {
  DeviceTraits traits = traits_;
  traits.max_group_size = 64;
  ForEachCase(12, [&](const Case& drawn) {
    ExpectUnchanged(drawn, traits);
    ASSERT_OK_AND_ASSIGN(const auto plan,
                         Plan(drawn.operation, OperandsOf(drawn.inputs), 1, traits));
    for (const Launch& launch : plan.launches) EXPECT_LE(launch.group_size, 64);
  });
}

class InexactDivision : public Operator {};

TEST_P(InexactDivision, StillQuantizesExactly) {
  DeviceTraits traits = traits_;
  traits.exact_divide = false;
  ForEachCase(24, [&](const Case& drawn) { ExpectAccurate(drawn, traits); });
}

// A device without the instruction does the same in plain OpenCL C.
class ByteProducts : public Operator {};

TEST_P(ByteProducts, MatchesTheReferenceTheOtherWay) {
  DeviceTraits traits = traits_;
  traits.byte_products = !traits.byte_products;
  ForEachCase(24, [&](const Case& drawn) { ExpectAccurate(drawn, traits); });
}

INSTANTIATE_TEST_SUITE_P(, ByteProducts, ::testing::ValuesIn(ByteSubjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Operator, ::testing::ValuesIn(Subjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, OtherDevice, ::testing::ValuesIn(FewSubjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, InexactDivision, ::testing::ValuesIn(QuantizingSubjects()),
                         ::testing::PrintToStringParamName());

TEST(DeviceWithoutF64, RefusesArithmeticButMovesElements) {
  const Tensor x = reference::RandomTensor({DType::kF64, {1, 2, 3, 3}}, 1);
  const Tensor filters = reference::RandomTensor({DType::kF64, {2, 1, 1}}, 2);
  const Tensor matrix = reference::RandomTensor({DType::kF64, {2, 2}}, 3);
  for (const KernelShape shape : TestShapes()) {
    DeviceTraits traits = TraitsFor(shape);
    traits.f64 = false;
    for (const Case& refused :
         {Case{ReduceSumOptions{}, {x}}, Case{ResizeOptions{{2, 2}}, {x}},
          Case{DepthwiseConvOptions{}, {x, filters}}, Case{PointwiseConvOptions{}, {x, matrix}}}) {
      EXPECT_THAT(Plan(refused.operation, OperandsOf(refused.inputs), 1, traits),
                  FailsWith(absl::StatusCode::kUnimplemented, "f64"))
          << refused.ToString();
    }
    for (const Operation& moving :
         {Operation(PadOptions{{0, 0, 1, 1}, {0, 0, 1, 1}}), Operation(TransposeOptions{})}) {
      ASSERT_OK_AND_ASSIGN(const Tensor y, RunAlone(moving, {x}, traits));
      EXPECT_OK(reference::CheckResult(moving, {x}, y)) << ToString(moving);
    }
  }
}

}  // namespace
}  // namespace opserve::testing

// Every family of random requests, in each kernel shape. Tests are named like "cpu_pad_1byte_edge".
#include <algorithm>
#include <regex>

#include "opserve/attributes.h"
#include "selftest/cases.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/settings.h"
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
    for (const Family& family : AllCases().families) {
      if ((family.covering || settings.all) && !(family.large && settings.small)) {
        subjects.push_back({shape, family});
      }
    }
  }
  return subjects;
}

// The families that `chosen` matches, and the first family of each operator that it leaves out.
std::vector<Subject> OfEveryOperator(const std::regex& chosen) {
  const auto operator_of = [](const Subject& one) {
    return std::pair(one.shape, one.family.name.substr(0, one.family.name.find('_')));
  };
  std::vector<Subject> subjects = Subjects();
  const auto others = std::ranges::stable_partition(
      subjects, [&](const Subject& one) { return std::regex_match(one.family.name, chosen); });
  std::vector<Subject> taken(subjects.begin(), others.begin());
  for (const Subject& other : others) {
    if (std::ranges::count(taken, operator_of(other), operator_of) == 0) taken.push_back(other);
  }
  return taken;
}

// For the tests that need programs of their own.
std::vector<Subject> FewSubjects() {
  return OfEveryOperator(
      std::regex("convert_f16_s8qaxis|pad_4byte_reflect|transpose_4byte|gather_1byte_s64|"
                 "arithmetic_f32|softmax_f32(_pieces)?|resize_u8_nhwc_antialias|"
                 "reduce_f32(_apart|_long_rows)?|depthwise_f32_n..._3x3|pointwise_f32_n...|"
                 "(conv|separable)_f32_nhwc"));
}

std::vector<Subject> FaultingSubjects() {
  std::vector<Subject> subjects = Subjects();
  Draw draw(1, "");
  std::erase_if(subjects, [&](const Subject& subject) {
    return MakeOp(subject.family.draw(draw).operation)->fault().empty();
  });
  return subjects;
}

// A CPU's kernels always have wide indices and groups of one.
std::vector<Subject> FewGpuSubjects() {
  std::vector<Subject> subjects = FewSubjects();
  std::erase_if(subjects,
                [](const Subject& subject) { return subject.shape == KernelShape::kCpu; });
  return subjects;
}

// Families that are known to offer rewrites. The covering subset has their programs in both
// layouts.
const std::regex& Rewritten() {
  static const std::regex kNames(
      "(depthwise|pointwise|separable|conv)_(f32|u8s8)_n...(_3x3)?|depthwise_f32_n..._other|"
      "resize_u8_nhwc|pad_4byte_reflect|convert_u8_f32|arithmetic_f32_number|(concat|slice)_1byte");
  return kNames;
}

std::vector<Subject> SummingSubjects() {
  std::vector<Subject> subjects = FewSubjects();
  std::erase_if(subjects, [](const Subject& subject) {
    return !subject.family.name.ends_with("f32_nhwc") && !subject.family.name.starts_with("resize");
  });
  return subjects;
}

std::vector<Subject> LanedSubjects() {
  const std::regex chosen(
      ReadSettings().all ? "cpu_(depthwise|pointwise|resize)_.*"
                         : "cpu_(depthwise_f32_(nchw_3x3s[23]|nhwc_(3x3|7x7))|resize_u8_nhwc)");
  std::vector<Subject> subjects = Subjects();
  std::erase_if(subjects,
                [&](const Subject& subject) { return !std::regex_match(subject.name(), chosen); });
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

LaunchPlan PlanOf(const Case& drawn, const DeviceTraits& traits, int64_t jobs = 1) {
  Invocation call = InvocationOf(drawn).value();
  call.jobs = jobs;
  return Plan(*MakeOp(drawn.operation), call, traits).value();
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
    if (settings_.brief && family.large && count < 12) GTEST_SKIP() << "too slow for a brief run";
    if (settings_.brief) count = (count + 2) / 3;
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
    Rig rig(TestDevice(), traits);
    // An element of a large convolution costs the reference thousands of terms.
    const bool costly = drawn.inputs.size() > 1 && GetParam().family.large;
    EXPECT_OK(CheckAccurate(rig, drawn, draw_, costly ? 5'000 : 200'000));
  }

  // Also checks that `traits` lead to another program.
  void ExpectUnchangedByProgram(const Case& drawn, const DeviceTraits& traits) {
    ExpectUnchanged(drawn, traits);
    const std::vector<ProgramSpec> programs = ProgramsOf(PlanOf(drawn, traits));
    EXPECT_TRUE(programs.empty() || programs != ProgramsOf(PlanOf(drawn, traits_)));
  }

  void ExpectUnchanged(const Case& drawn, const DeviceTraits& traits, int parts = 1) {
    ASSERT_OK_AND_ASSIGN(const Tensor usual, rig_.RunAlone(drawn));
    ASSERT_OK_AND_ASSIGN(const Tensor y, Rig(TestDevice(), traits).RunAlone(drawn, parts));
    EXPECT_OK(CheckIdentical(y, usual));
  }

  const Settings settings_ = ReadSettings();
  const DeviceTraits traits_ = TraitsFor(GetParam().shape);
  Rig rig_{TestDevice(), traits_};
  Draw draw_{settings_.seed, ::testing::UnitTest::GetInstance()->current_test_info()->name(),
             settings_.small};
};

TEST_P(Operator, MatchesTheReference) {
  ForEachCase(24, [&](const Case& drawn) { ExpectAccurate(drawn, traits_); });
}

TEST_P(Operator, GivesEachJobOfABatchItsOwnBytes) {
  int turn = 0;
  ForEachCase(6, [&](const Case& drawn) {
    const int jobs = std::array{3, 17, 2}[turn++ % 3];
    EXPECT_OK(CheckBatches(rig_, drawn, draw_, {&jobs, 1}));
    EXPECT_TRUE(ProgramsOf(PlanOf(drawn, traits_, jobs)) == ProgramsOf(PlanOf(drawn, traits_)))
        << jobs << " jobs need other programs";
  });
}

TEST_P(Operator, TakesNothingFromNeighboursOrStaleMemory) {
  ForEachCase(6, [&](const Case& drawn) { EXPECT_OK(CheckIsolated(rig_, drawn, std::array{3})); });
}

TEST_P(Operator, CanBeQueuedInParts) {
  ForEachCase(3, [&](const Case& drawn) { ExpectUnchanged(drawn, traits_, 3); });
}

// Each length in turn is unknown, and then all are known. A result that is known must be right.
TEST_P(Operator, InfersLengthsThatItDoesNotKnow) {
  ForEachCase(12, [&](const Case& drawn) {
    const Invocation call = InvocationOf(drawn).value();
    const OpPtr op = MakeOp(drawn.operation);
    std::vector<Dims> known;
    for (const auto& operand : call.operands)
      known.push_back(operand ? Dims(operand->shape.begin(), operand->shape.end()) : Dims{});
    EXPECT_TRUE(op->InferLengths(known)[0] == Dims(call.y().shape.begin(), call.y().shape.end()));
    for (size_t axis = 0; axis < known[0].size(); ++axis) {
      std::vector<Dims> open = known;
      open[0][axis] = Dim::Symbol("n");
      const Dims y = op->InferLengths(open)[0];
      Operands longer = call.operands;
      longer[0]->shape[axis] = 2 * longer[0]->shape[axis] + 7;
      for (const Operands& operands : {call.operands, longer}) {
        const absl::StatusOr<Invocation> valid = Invoke(*op, operands);
        for (size_t i = 0; valid.ok() && i < y.size(); ++i) {
          EXPECT_TRUE(!y[i].known() || y[i].length() == valid->y().shape[i]) << "axis " << axis;
        }
      }
    }
  });
}

// The graph's passes rely on these rewrites changing no byte.
class Rewrites : public Operator {
 protected:
  // On ordinary numbers: kernels may differ in which NaN they give.
  Case Ordinary(Case drawn) {
    for (std::optional<Tensor>& input : drawn.inputs) {
      if (input && IsFloat(input->spec.dtype)) input = draw_.Values(input->spec);
    }
    return drawn;
  }
};

TEST_P(Rewrites, ChangeNoByte) {
  int rewrites = 0;
  ForEachCase(96, [&](const Case& any) {
    const Case drawn = Ordinary(any);
    const OpPtr op = MakeOp(drawn.operation);
    const Operands operands = InvocationOf(drawn)->operands;
    const auto run = [&](const Case& one) { return rig_.RunAlone(one).value(); };
    if (const std::optional<Packing> packing = op->Pack(operands)) {
      Case packed = drawn;
      packed.operation = *packing->op->operation();
      std::optional<Tensor>& weights = packed.inputs[packing->operand];
      for (const Operation& step : packing->steps) weights = run({step, {weights}});
      EXPECT_OK(CheckIdentical(run(packed), run(drawn)));
      EXPECT_FALSE(packing->op->Pack(InvocationOf(packed)->operands));
      ++rewrites;
    }
    if (operands[0]->rank() != 4) return;
    const Shape to_nchw{0, 3, 1, 2}, to_nhwc{0, 2, 3, 1};
    for (const auto& [there, back] : {std::pair(to_nchw, to_nhwc), std::pair(to_nhwc, to_nchw)}) {
      const OpPtr moved =
          op->BeforeTranspose(std::vector<int>(there.begin(), there.end()), operands);
      if (moved == nullptr) continue;
      Case before = drawn;
      before.operation = *moved->operation();
      for (size_t i = 0; i < operands.size(); ++i) {
        if (operands[i] && operands[i]->rank() > 0 &&
            OperandAt(op->signature(), i)->role == OperandRole::kData)
          before.inputs[i] = run({TransposeOptions{back}, {drawn.inputs[i]}});
      }
      EXPECT_OK(CheckIdentical(run({TransposeOptions{there}, {run(before)}}), run(drawn)));
      ++rewrites;
    }
  });
  if (!settings_.small && std::regex_match(GetParam().family.name, Rewritten())) {
    EXPECT_GT(rewrites, 0);
  }
}

// Otherwise a model's constant weights would be reordered for every batch.
TEST_P(Rewrites, PackWhateverAPlanReorders) {
  ForEachCase(96, [&](const Case& drawn) {
    if (MakeOp(drawn.operation)->Pack(InvocationOf(drawn)->operands)) return;
    for (const Launch& launch : PlanOf(drawn, traits_).launches) {
      EXPECT_THAT(launch.kernel, ::testing::Not(::testing::HasSubstr("reorder")));
    }
  });
}

class Faults : public Operator {};

TEST_P(Faults, FlagOnlyTheJobsWithFaultyData) {
  ForEachCase(24, [&](const Case& drawn) { EXPECT_OK(CheckFaults(rig_, drawn, draw_)); });
}

class OtherDevice : public Operator {};

TEST_P(OtherDevice, WideIndicesChangeNoByte) {
  DeviceTraits traits = traits_;
  traits.max_narrow_elements = 0;
  ForEachCase(12, [&](const Case& drawn) { ExpectUnchangedByProgram(drawn, traits); });
}

TEST_P(OtherDevice, SmallGroupsChangeNoByte) {
  for (const int most : {64, 16}) {
    DeviceTraits traits = traits_;
    traits.max_group_size = most;
    ForEachCase(12, [&](const Case& drawn) {
      ExpectUnchangedByProgram(drawn, traits);
      for (const Launch& launch : PlanOf(drawn, traits).launches)
        EXPECT_LE(launch.group_size, most);
    });
  }
}

class SlowFma : public Operator {};

TEST_P(SlowFma, StaysWithinTheBounds) {
  DeviceTraits traits = traits_;
  traits.fast_fma = false;
  ForEachCase(24, [&](const Case& drawn) { ExpectAccurate(drawn, traits); });
}

// Whichever CPU runs the tests, they reach the kernels with both 8 and 16 lanes.
class OtherLanes : public Operator {};

TEST_P(OtherLanes, StayWithinTheBounds) {
  DeviceTraits traits = traits_;
  traits.float_lanes = traits.float_lanes == 8 ? 16 : 8;
  ForEachCase(48, [&](const Case& drawn) { ExpectAccurate(drawn, traits); });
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
INSTANTIATE_TEST_SUITE_P(, Rewrites, ::testing::ValuesIn(OfEveryOperator(Rewritten())),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Operator, ::testing::ValuesIn(Subjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Faults, ::testing::ValuesIn(FaultingSubjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, OtherDevice, ::testing::ValuesIn(FewGpuSubjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SlowFma, ::testing::ValuesIn(SummingSubjects()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, OtherLanes, ::testing::ValuesIn(LanedSubjects()),
                         ::testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OtherLanes);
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
          Case{AddOptions{}, {x, x}}, Case{SoftmaxOptions{}, {x}},
          Case{DepthwiseConvOptions{}, {x, filters}}, Case{PointwiseConvOptions{}, {x, matrix}},
          Case{ConvOptions{}, {x, x}}}) {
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

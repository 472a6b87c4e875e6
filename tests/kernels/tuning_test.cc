// Tuning changes no result, and its file keeps its format.

#include <unistd.h>

#include <fstream>

#include "kernels/tuning/trials.h"
#include "kernels/tuning/tuning_file.h"
#include "selftest/reference/random.h"
#include "tests/kernels/harness.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

class TuningChoice : public ::testing::TestWithParam<std::pair<KernelShape, size_t>> {};

TEST_P(TuningChoice, GivesTheSameBytes) {
  const KernelShape shape = GetParam().first;
  const Trial trial = Trials(shape)[GetParam().second];
  SCOPED_TRACE(trial.name);
  for (auto [op, operands] : trial.work) {
    const Operation& operation = *op->operation();
    Shape& x = operands[0]->shape;
    x[0] = x.size() == 1 ? 300'001 : 1;
    reference::Inputs inputs;
    for (const std::optional<TensorSpec>& operand : operands) {
      inputs.emplace_back(reference::RandomTensor(*operand, inputs.size()));
    }
    DeviceTraits traits = TraitsFor(shape);
    ASSERT_OK_AND_ASSIGN(const Tensor usual, RunAlone(operation, inputs, traits));
    EXPECT_OK(reference::CheckResult(operation, inputs, usual, {.max_elements = 1000}));
    ASSERT_OK_AND_ASSIGN(const LaunchPlan usual_plan, Plan(operation, operands, 1, traits));
    bool any_other_plan = false;
    for (const Tuning& candidate : trial.candidates) {
      traits.tuning = candidate;
      ASSERT_OK_AND_ASSIGN(const Tensor tuned, RunAlone(operation, inputs, traits));
      EXPECT_OK(CheckIdentical(tuned, usual)) << ::testing::PrintToString(candidate);
      ASSERT_OK_AND_ASSIGN(const LaunchPlan plan, Plan(operation, operands, 1, traits));
      any_other_plan |= plan.launches[0].program != usual_plan.launches[0].program ||
                        plan.launches[0].params != usual_plan.launches[0].params;
    }
    if (operands[0]->elements() > 300'000) {
      EXPECT_TRUE(any_other_plan) << "no plan reads the setting";
    }
  }
}

// PoCL takes minutes over the GPU's larger windows, so those are left to a GPU.
std::vector<std::pair<KernelShape, size_t>> Choices() {
  std::vector<std::pair<KernelShape, size_t>> choices;
  for (const KernelShape shape : TestShapes()) {
    const std::vector<Trial> trials = Trials(shape);
    for (size_t i = 0; i < trials.size(); ++i) {
      const std::string& name = trials[i].name;
      if (trials[i].work[0].op->operation() == nullptr) continue;  // See product_tiles_test.cc.
      if (shape == TestDevice().traits().shape || name == "pad" || name == "convert u8 to f32" ||
          name.starts_with("depthwise 3x3 stride 2 f32")) {
        choices.emplace_back(shape, i);
      }
    }
  }
  return choices;
}
INSTANTIATE_TEST_SUITE_P(, TuningChoice, ::testing::ValuesIn(Choices()));

class StoredTuning : public ::testing::Test {
 protected:
  ~StoredTuning() override { std::filesystem::remove(path_); }

  absl::StatusOr<TuningFile> Read(const std::string& text) const {
    std::ofstream(path_) << text;
    return ReadTuning(path_);
  }

  const std::filesystem::path path_ = ::testing::TempDir() + "tuning-" + std::to_string(getpid());
};

TEST_F(StoredTuning, ComesBackAsWritten) {
  EXPECT_EQ(ReadTuning(path_).value().tuning, Tuning{});
  const Tuning tuning{{"pad.group", 64}, {"depthwise.3s1d1.4b.LANES", 4}};
  ASSERT_OK(WriteTuning(path_, tuning));
  EXPECT_EQ(ReadTuning(path_).value().tuning, tuning);
}

TEST_F(StoredTuning, OpensVersion1AsAnEditorSavesIt) {
  EXPECT_EQ(Read("\xef\xbb\xbfopserve-tuning 1\r\n\r\n# Caf\xe9\r\npad.group\t256 # faster")
                .value()
                .tuning,
            (Tuning{{"pad.group", 256}}));
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("opserve-tuning 1\rpad.group 64\r\r")) utf16 += {c, '\0'};
  EXPECT_EQ(Read(utf16).value().tuning, (Tuning{{"pad.group", 64}}));
}

TEST_F(StoredTuning, NamesWhatIsWrong) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(Read("opserve-tuning 1\n\xe9"),
              FailsWith(kInvalid, path_.string() + " is not UTF-8"));
  EXPECT_THAT(Read("opserve-tuning 2\n"), FailsWith(kInvalid, "opserve-tuning 1"));
  EXPECT_THAT(Read("opserve-tuning 1\npad.group large\n"),
              FailsWith(kInvalid, ":2: \"pad.group large\" must be a setting and a number"));
}

TEST_F(StoredTuning, KeepsTheOtherSettingsBesideARetiredOne) {
  using ::testing::HasSubstr;
  ASSERT_OK_AND_ASSIGN(const TuningFile file,
                       Read("opserve-tuning 1\nold.tile 4\npad.group 0\nconvert.group 64"));
  EXPECT_EQ(file.tuning, (Tuning{{"convert.group", 64}}));
  EXPECT_THAT(file.ignored,
              ::testing::ElementsAre(HasSubstr(":2: there is no setting \"old.tile"),
                                     HasSubstr(":3: pad.group must be one of 64, 256")));
}

}  // namespace
}  // namespace opserve::testing

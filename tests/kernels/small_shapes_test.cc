// Every small shape of every operator, in every small batch. Random cases can miss the one shape at
// which a vector straddles two jobs.
#include <atomic>
#include <set>
#include <thread>

#include "kernels/common/planning.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/settings.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

constexpr std::array kBatchSizes{2, 3, 4, 5, 6, 7, 8, 9};

// Without OPSERVE_TEST_ALL, the shapes whose lengths multiply to more than this are only sampled.
constexpr int64_t kAlways = 64;
constexpr int64_t kShapesIfBrief = 12;

struct SweepSubject {
  KernelShape shape;
  Sweep sweep;

  friend void PrintTo(const SweepSubject& subject, std::ostream* out) {
    *out << NameOf(subject.shape) << "_" << subject.sweep.name;
  }
};

std::vector<SweepSubject> SweepSubjects() {
  std::vector<SweepSubject> subjects;
  for (const KernelShape shape : TestShapes()) {
    for (const Sweep& sweep : AllCases().sweeps) {
      if (sweep.covering || ReadSettings().all) subjects.push_back({shape, sweep});
    }
  }
  return subjects;
}

class SmallShapes : public ::testing::TestWithParam<SweepSubject> {
 protected:
  using Check = std::function<absl::Status(Rig&, const Case&, Draw&)>;

  void ForEachShape(const Check& check) {
    const Sweep& sweep = GetParam().sweep;
    std::vector<int64_t> taken{0};
    for (int64_t i = 1; i < sweep.size(); ++i) {
      if (Takes(sweep.LengthsOf(i))) taken.push_back(i);
    }
    std::atomic<size_t> next = 0;
    std::atomic<bool> failed = false;
    const auto work = [&] {
      Rig rig(TestDevice(), TraitsFor(GetParam().shape));
      for (size_t i = next++; i < taken.size() && !failed; i = next++) {
        Draw draw(settings_.seed, absl::StrCat(sweep.name, " ", taken[i]));
        const Case drawn = sweep.make(draw, sweep.LengthsOf(taken[i]));
        const absl::Status status = check(rig, drawn, draw);
        if (!status.ok()) failed = true;
        EXPECT_OK(status) << drawn.ToString();
      }
    };
    std::vector<std::jthread> others;
    for (int i = 1; i < settings_.threads; ++i) others.emplace_back(work);
    work();
  }

  bool Takes(const Shape& lengths) {
    if (settings_.all) return true;
    if (settings_.brief) return draw_.Int(1, GetParam().sweep.size()) <= kShapesIfBrief;
    return Product(lengths, 0, std::ssize(lengths)) <= kAlways || draw_.OneIn(32);
  }

  const Settings settings_ = ReadSettings();
  Draw draw_{settings_.seed, GetParam().sweep.name};
};

TEST_P(SmallShapes, AreRightAloneAndInEveryBatch) {
  ForEachShape([](Rig& rig, const Case& drawn, Draw& draw) {
    const absl::Status alone = CheckAccurate(rig, drawn, draw);
    return alone.ok() ? CheckBatches(rig, drawn, draw, kBatchSizes) : alone;
  });
}

TEST_P(SmallShapes, TakeNothingFromNeighboursOrStaleMemory) {
  ForEachShape(
      [](Rig& rig, const Case& drawn, Draw&) { return CheckIsolated(rig, drawn, kBatchSizes); });
}

INSTANTIATE_TEST_SUITE_P(, SmallShapes, ::testing::ValuesIn(SweepSubjects()),
                         ::testing::PrintToStringParamName());

TEST(EveryOperator, HasRandomCasesAndSmallShapes) {
  Draw draw(1, "");
  std::set<absl::string_view> random, small;
  for (const Family& family : AllCases().families) {
    for (int i = 0; i < 8 && family.covering && !family.large; ++i) {
      random.insert(InfoOf(family.draw(draw).operation).name);
    }
  }
  for (const Sweep& sweep : AllCases().sweeps) {
    small.insert(InfoOf(sweep.make(draw, sweep.LengthsOf(0)).operation).name);
  }
  for (const OperatorInfo& info : Operators()) {
    EXPECT_THAT(random, ::testing::Contains(info.name));
    EXPECT_THAT(small, ::testing::Contains(info.name));
  }
}

}  // namespace
}  // namespace opserve::testing

#include "selftest/self_test.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/str_replace.h"
#include "selftest/checks.h"

namespace opserve::testing {
namespace {

constexpr uint64_t kSeed = 1;
constexpr int kCasesOfAGroup = 24;
constexpr int kCompilers = 2;  // An empty cache leaves a thread waiting for one most of the time.

// Each operator's first group, then each one's second, and so on. So a short test tries them all.
std::vector<Family> GroupsInTurn() {
  std::vector<Family> groups;
  for (const Sweep& sweep : AllCases().sweeps) {
    if (!sweep.covering) continue;
    const auto draw_small = [sweep](Draw& draw) {
      return sweep.make(draw, sweep.LengthsOf(draw.Int(0, sweep.size() - 1)));
    };
    groups.push_back({sweep.name + "_small", true, draw_small});
  }
  std::ranges::copy_if(AllCases().families, std::back_inserter(groups),
                       [](const Family& family) { return family.covering && !family.large; });
  std::map<std::string, int> seen;
  std::multimap<int, Family> by_turn;
  for (Family& group : groups) {
    const int turn = seen[group.name.substr(0, group.name.find('_'))]++;
    by_turn.emplace(turn, std::move(group));
  }
  groups.clear();
  for (auto& [turn, group] : by_turn) groups.push_back(std::move(group));
  return groups;
}

absl::Status TestGroup(Rig& rig, const Family& group) {
  Draw draw(kSeed, group.name);
  for (int i = 0; i < kCasesOfAGroup; ++i) {
    const Case drawn = group.draw(draw);
    const std::array sizes{2 + i % 8};
    absl::Status status = CheckAccurate(rig, drawn, draw);
    if (status.ok()) status = CheckBatches(rig, drawn, draw, sizes);
    if (status.ok()) status = CheckIsolated(rig, drawn, sizes);
    if (status.ok()) status = CheckFaults(rig, drawn, draw);
    if (!status.ok())
      return {status.code(), absl::StrCat(drawn.ToString(), "\n", status.message())};
  }
  return absl::OkStatus();
}

}  // namespace

SelfTestReport SelfTest(Device& device, std::chrono::duration<double> limit,
                        const std::function<void(const std::string&)>& print) {
  const auto end = std::chrono::steady_clock::now() + limit;
  const std::vector<Family> groups = GroupsInTurn();
  std::mutex mutex;  // Guards `report` and `print`.
  SelfTestReport report{.not_reached = static_cast<int>(groups.size())};
  const auto work = [&] {
    Rig rig(device, device.traits());
    std::unique_lock lock(mutex);
    while (report.not_reached > 0 && std::chrono::steady_clock::now() < end) {
      const Family& group = groups[groups.size() - report.not_reached--];
      lock.unlock();
      const absl::Status status = TestGroup(rig, group);
      lock.lock();
      if (status.ok()) {
        ++report.passed;
        print("passed       " + group.name);
      } else if (absl::IsUnimplemented(status)) {
        ++report.unsupported;
        print("unsupported  " + group.name);
      } else {
        ++report.failed;
        print(absl::StrCat("FAILED       ", group.name, "\n    ",
                           absl::StrReplaceAll(status.message(), {{"\n", "\n    "}})));
      }
    }
  };
  {
    std::array<std::jthread, kCompilers> threads;
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }
  return report;
}

}  // namespace opserve::testing

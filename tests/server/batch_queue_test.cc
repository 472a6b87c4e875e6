#include "server/engine/batch_queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opserve::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Clock::time_point At(int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); }

// Jobs are told apart by the second at which they arrive.
Job& Push(BatchQueue& queue, int second, size_t kind, int64_t capacity = 3, size_t caller = 0) {
  auto job = std::make_unique<Job>();
  job->submitted = At(second);
  job->caller = caller;
  job->kind = kind;
  job->capacity = capacity;
  Job& pushed = *job;
  queue.Push(std::move(job));
  return pushed;
}

std::vector<int64_t> Arrivals(const Batch& batch) {
  std::vector<int64_t> seconds;
  for (const auto& job : batch)
    seconds.push_back((job->submitted - At(0)) / std::chrono::seconds(1));
  return seconds;
}

TEST(BatchQueue, ALoneJobIsDueAtOnce) {
  BatchQueue queue({});
  Push(queue, 5, 'a');
  EXPECT_THAT(Arrivals(queue.Take(At(5)).batch), ElementsAre(5));
  EXPECT_TRUE(queue.empty());
}

TEST(BatchQueue, TheOldestJobGoesFirstSoAFloodStarvesNoOtherKind) {
  BatchQueue queue({});
  for (int second = 0; second < 9; ++second) Push(queue, second, second == 1 ? 'b' : 'a');
  EXPECT_THAT(Arrivals(queue.Take(At(9)).batch), ElementsAre(0, 2, 3));
  EXPECT_THAT(Arrivals(queue.Take(At(9)).batch), ElementsAre(1));
  EXPECT_THAT(Arrivals(queue.Take(At(9)).batch), ElementsAre(4, 5, 6));
  EXPECT_THAT(Arrivals(queue.Take(At(9)).batch), ElementsAre(7, 8));
}

TEST(BatchQueue, ASecondLaneOfACpuTakesOnlyWhatRunsSideBySide) {
  BatchQueue queue({});
  Push(queue, 0, 'a');
  Push(queue, 1, 'b').side_by_side = true;
  EXPECT_THAT(Arrivals(queue.Take(At(2), Cost::Unlimited(), true).batch), ElementsAre(1));
  EXPECT_THAT(queue.Take(At(2), Cost::Unlimited(), true).batch, IsEmpty());
  EXPECT_THAT(Arrivals(queue.Take(At(2)).batch), ElementsAre(0));
}

TEST(BatchQueue, APausedBatchGivesWayToItsOwnKindOnlyForAHigherPriority) {
  BatchQueue queue({});
  Push(queue, 0, 'a');
  const Batch paused = queue.Take(At(0)).batch;
  const auto lent = [&] {
    return queue.Take(At(9), Cost::Unlimited(), false, paused[0].get()).batch;
  };
  Push(queue, 1, 'a');
  Push(queue, 2, 'b');
  EXPECT_THAT(Arrivals(lent()), ElementsAre(2));
  EXPECT_THAT(lent(), IsEmpty());
  Push(queue, 3, 'a').priority = 1;
  EXPECT_THAT(Arrivals(lent()), ElementsAre(1, 3));
}

TEST(BatchQueue, ADelayHoldsBackOnlyBatchesThatAreNotFull) {
  BatchQueue queue(std::chrono::seconds(10));
  Push(queue, 0, 'a');
  Push(queue, 1, 'b');
  Push(queue, 2, 'b');
  EXPECT_THAT(queue.Take(At(2)).batch, IsEmpty());
  Push(queue, 3, 'b');
  EXPECT_THAT(Arrivals(queue.Take(At(3)).batch), ElementsAre(1, 2, 3));
  EXPECT_THAT(queue.Take(At(9)).batch, IsEmpty());
  EXPECT_EQ(queue.NextDue(), At(10));
  EXPECT_THAT(Arrivals(queue.Take(At(10)).batch), ElementsAre(0));
}

TEST(BatchQueue, UnwantedJobsTakeNoPlaceInABatch) {
  BatchQueue queue(std::chrono::seconds(10));
  Push(queue, 0, 'a').deadline = At(4);
  Push(queue, 1, 'a').cancelled = std::make_shared<std::atomic<bool>>(true);
  Push(queue, 2, 'a').deadline = At(5);
  const BatchQueue::Taken taken = queue.Take(At(4));
  EXPECT_THAT(Arrivals(taken.unwanted), ElementsAre(0, 1));
  EXPECT_THAT(taken.batch, IsEmpty());
  queue.StopDelaying();
  EXPECT_THAT(Arrivals(queue.Take(At(4)).batch), ElementsAre(2));
}

std::vector<int64_t> Order(BatchQueue& queue) {
  std::vector<int64_t> seconds;
  while (!queue.empty()) {
    for (const int64_t second : Arrivals(queue.Take(At(99)).batch)) seconds.push_back(second);
  }
  return seconds;
}

TEST(BatchQueue, OneIsTheHighestPriorityAndZeroTheLowest) {
  BatchQueue queue({});
  Push(queue, 0, 'a');
  Push(queue, 1, 'b').priority = 7;
  Push(queue, 2, 'c').priority = 1;
  EXPECT_THAT(Order(queue), ElementsAre(2, 1, 0));
}

TEST(BatchQueue, TheLowestPriorityStillGetsEveryFourthBatch) {
  BatchQueue queue({});
  for (int second = 0; second < 9; ++second) Push(queue, second, 'a', 1).priority = second >= 2;
  EXPECT_THAT(Order(queue), ElementsAre(2, 3, 4, 0, 5, 6, 7, 1, 8));
}

TEST(BatchQueue, CallersTakeTurns) {
  BatchQueue queue({});
  for (int second = 0; second < 7; ++second) Push(queue, second, 'a', 1, /*caller=*/second / 4);
  EXPECT_THAT(Order(queue), ElementsAre(0, 4, 1, 5, 2, 6, 3));
}

TEST(BatchQueue, CallersShareThePlacesOfABatch) {
  BatchQueue queue({});
  for (int second = 0; second < 8; ++second) Push(queue, second, 'a', 4, /*caller=*/second / 6);
  EXPECT_THAT(Arrivals(queue.Take(At(9)).batch), ElementsAre(0, 1, 6, 7));
}

TEST(BatchQueue, ALentLaneTakesOnlyWhatFits) {
  BatchQueue queue({});
  Push(queue, 0, 'a').cost = {.arithmetic = 101, .bytes = 1};
  Push(queue, 1, 'b').cost = {.arithmetic = 1, .bytes = 101};
  for (int second = 2; second < 5; ++second) Push(queue, second, 'c').cost = {50, 1};
  EXPECT_THAT(Arrivals(queue.Take(At(9), {100, 100}).batch), ElementsAre(2, 3));
  EXPECT_THAT(Arrivals(queue.Take(At(9), {100, 100}).batch), ElementsAre(4));
  EXPECT_THAT(queue.Take(At(9), {100, 100}).batch, IsEmpty());
}

}  // namespace
}  // namespace opserve::testing

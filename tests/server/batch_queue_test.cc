#include "server/engine/batch_queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace opserve::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Clock::time_point At(int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); }

// Jobs are told apart by the second at which they arrive.
Job& Push(BatchQueue& queue, int second, size_t kind, int64_t capacity = 3) {
  auto job = std::make_unique<Job>();
  job->submitted = At(second);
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

}  // namespace
}  // namespace opserve::testing

#include <random>

#include "graph/arena.h"
#include "graph/memory_plan.h"
#include "tests/graph/graphs.h"

namespace opserve::testing {
namespace {

using ::testing::ElementsAre;

constexpr int64_t kPage = 4096;

MemoryPlan PlanFor(const Graph& graph, int64_t jobs) {
  return PlanMemory(graph, std::vector<LaunchPlan>(graph.nodes.size()), jobs);
}

TEST(MemoryPlan, AChainNeedsRoomForTwoTensorsBesideItsOutput) {
  Pipeline pipeline;
  for (int i = 0; i < 20; ++i) {
    pipeline.steps.push_back(ToF32(i == 0 ? "x" : std::to_string(i - 1), std::to_string(i)));
  }
  ASSERT_OK_AND_ASSIGN(const Graph graph, Import(pipeline, {F32("x", {kPage / 4})}));
  const MemoryPlan memory = PlanFor(graph, 3);
  EXPECT_THAT(memory.arena_bytes, ElementsAre(3 * kPage, 3 * kPage));
  EXPECT_THAT(memory.result_bytes, ElementsAre(3 * kPage));
  EXPECT_EQ(memory.working_bytes, 4 * 3 * kPage);
}

TEST(MemoryPlan, AViewKeepsWhatItViewsAlive) {
  const Pipeline pipeline{{ToF32("x", "kept"),
                           {ReshapeOptions{{-1}}, {"kept"}, "view"},
                           ToF32("x", "a"),
                           ToF32("a", "b"),
                           {AddOptions{}, {"b", "view"}, "y"}},
                          {}};
  ASSERT_OK_AND_ASSIGN(const Graph graph, Import(pipeline, {F32("x", {kPage / 4})}));
  const MemoryPlan memory = PlanFor(graph, 1);
  EXPECT_EQ(memory.slot_of[1], memory.slot_of[2]);
  EXPECT_THAT(memory.arena_bytes, ElementsAre(kPage, kPage, kPage));
}

TEST(Arena, ATensorTakesTheSmallestBufferThatIsFree) {
  const std::vector<Lifetime> tensors{{800, 0, 1}, {300, 1, 2}, {200, 3, 4}, {100, 4, 5}};
  const Arena arena = PlanArena(tensors);
  EXPECT_THAT(arena.buffer_bytes, ElementsAre(800, 300));
  EXPECT_THAT(arena.buffer_of, ElementsAre(0, 1, 1, 0));
}

TEST(Arena, TensorsThatLiveTogetherNeverShareABuffer) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  const auto below = [&](int64_t end) { return static_cast<int>(random() % end); };
  std::vector<Lifetime> tensors(300);
  for (Lifetime& tensor : tensors) {
    const int first = below(100);
    tensor = {1 + below(4 * kPage), first, first + below(10)};
  }
  const Arena arena = PlanArena(tensors);
  EXPECT_LT(arena.buffer_bytes.size(), tensors.size() / 8);
  for (size_t i = 0; i < tensors.size(); ++i) {
    ASSERT_LE(tensors[i].bytes, arena.buffer_bytes[arena.buffer_of[i]]);
    for (size_t j = 0; j < i; ++j) {
      ASSERT_TRUE(tensors[i].last < tensors[j].first || tensors[j].last < tensors[i].first ||
                  arena.buffer_of[i] != arena.buffer_of[j]);
    }
  }
}

}  // namespace
}  // namespace opserve::testing

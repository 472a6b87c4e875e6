#include "server/store/tensor_store.h"

#include "opserve/errors.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

// The store looks only at descriptions.
TensorStore::Handle OfSize(int64_t bytes) {
  return std::make_shared<const ResidentTensor>(TensorSpec{DType::kU8, {bytes}}, Buffer{});
}

TEST(TensorStore, EvictsTheLeastRecentlyUsed) {
  TensorStore store({.max_stored_bytes = 3 * 4096});
  for (const char* id : {"a", "b", "c"}) ASSERT_OK(store.Put(id, OfSize(2000)));
  store.Find("a");
  ASSERT_OK(store.Put("d", OfSize(2000)));
  EXPECT_EQ(store.Find("b"), nullptr);
  for (const char* id : {"a", "c", "d"}) EXPECT_NE(store.Find(id), nullptr) << id;
  EXPECT_EQ(store.counts().bytes, 3 * 4096);
}

TEST(TensorStore, NeverEvictsATensorInUseNorEvictsInVain) {
  TensorStore store({.max_stored_bytes = 2 * 4096});
  ASSERT_OK_AND_ASSIGN(const TensorStore::Handle held, store.Put("held", OfSize(2000)));
  ASSERT_OK(store.Put("idle", OfSize(2000)));
  EXPECT_EQ(ReasonOf(store.Put("large", OfSize(5000)).status()), Reason::kQueueFull);
  EXPECT_EQ(store.counts().tensors, 2);
  ASSERT_OK(store.Put("new", OfSize(2000)));
  EXPECT_EQ(store.Find("held"), held);
  EXPECT_EQ(store.Find("idle"), nullptr);
}

TEST(TensorStore, KeepsOneCopyOfEachId) {
  TensorStore store({});
  ASSERT_OK_AND_ASSIGN(const TensorStore::Handle first, store.Put("a", OfSize(2000)));
  EXPECT_EQ(store.Put("a", OfSize(2000)).value(), first);
  EXPECT_EQ(store.counts().bytes, 4096);
}

TEST(TensorStore, BoundsTheNumberOfEmptyTensors) {
  TensorStore store({.max_stored_bytes = 4096});
  for (int i = 0; i < 100; ++i) ASSERT_OK(store.Put(std::to_string(i), OfSize(0)));
  EXPECT_EQ(store.counts().tensors, 4);
}

}  // namespace
}  // namespace opserve::testing

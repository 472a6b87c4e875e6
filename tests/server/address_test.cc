#include "server/rpc/address.h"

#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

TEST(Address, OnlyLoopbackAndUnixPeersAreLocal) {
  for (const char* peer : {"ipv4:127.0.0.1:4000", "ipv4:127.8.0.1:4000", "ipv6:[::1]:4000",
                           "ipv6:%5B::1%5D:4000", "ipv6:%5B::ffff:127.0.0.1%5D:4000", "unix:"}) {
    EXPECT_TRUE(IsLocalPeer(peer)) << peer;
  }
  for (const char* peer : {"ipv4:192.0.2.127:4000", "ipv6:[::10]:4000", "ipv6:[::1:2]:4000",
                           "ipv6:%5B2001:db8::1%5D:4000", "ipv6:[::ffff:192.0.2.1]:4000", ""}) {
    EXPECT_FALSE(IsLocalPeer(peer)) << peer;
  }
}

TEST(Address, NeedsAHostAndAPort) {
  for (const char* address : {"localhost:0", "0.0.0.0:50051", "[::1]:65535"}) {
    EXPECT_OK(CheckListenAddress(address));
  }
  for (const char* address : {"", "50051", ":50051", "localhost", "[::1]", "a:65536", "a:-1"}) {
    EXPECT_THAT(CheckListenAddress(address),
                FailsWith(absl::StatusCode::kInvalidArgument, "HOST:PORT"));
  }
  EXPECT_EQ(WithPort("[::1]:0", 4000), "[::1]:4000");
}

}  // namespace
}  // namespace opserve::testing

// Closes the connections of callers that have stopped reading their sockets.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace opserve {

// Cancelling a call frees nothing while gRPC is part way through a write to a full socket: the call
// and all of its answers stay until that write ends. gRPC cannot close one connection, and does not
// tell its descriptor, so this finds the socket among those of the process. For one thread.
class BlockedConnections {
 public:
  // By peer, as gRPC names it: for how many ticks its oldest write has lasted.
  using WriteAges = absl::flat_hash_map<std::string, int64_t>;

  explicit BlockedConnections(std::string listen) : listen_(std::move(listen)) {}

  // Call it every tick. Closes each full socket whose peer has a write older than `limit` ticks,
  // once it has taken nothing for that long. A TCP peer that still trickles gets twice as long.
  void Tick(const WriteAges& writes, int64_t limit);

 private:
  struct Backlog {
    int bytes = 0;
    int64_t ticks = 0;  // For which it has not changed.
  };

  const std::string listen_;
  absl::flat_hash_map<ino_t, Backlog> backlogs_;  // Of the sockets that were full at the last tick.
};

}  // namespace opserve

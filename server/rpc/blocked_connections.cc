#include "server/rpc/blocked_connections.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "server/log.h"
#include "server/rpc/address.h"

namespace opserve {
namespace {

bool IsFullSocket(int descriptor, struct stat& file) {
  pollfd room{.fd = descriptor, .events = POLLOUT, .revents = 0};
  return poll(&room, 1, 0) == 0 && fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
}

std::vector<int> FullSockets() {
  std::vector<int> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end;
       !error && entry != end; entry.increment(error)) {
    int descriptor = 0;
    struct stat file {};
    if (absl::SimpleAtoi(entry->path().filename().string(), &descriptor) &&
        IsFullSocket(descriptor, file)) {
      found.push_back(descriptor);
    }
  }
  return found;
}

// gRPC's write then fails, and it closes the socket. The kernel drops what is still unsent.
void Disconnect(int socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
  shutdown(socket, SHUT_RDWR);
}

}  // namespace

void BlockedConnections::Tick(const WriteAges& writes, int64_t limit) {
  const absl::flat_hash_map<ino_t, Backlog> before = std::exchange(backlogs_, {});
  if (writes.empty()) return;
  for (const int descriptor : FullSockets()) {
    // gRPC may close its descriptor at any moment, and the number may go to another connection.
    const int socket = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (socket < 0) continue;
    const absl::Cleanup release = [socket] { close(socket); };
    const auto write = writes.find(PeerOfSocket(socket, listen_));
    struct stat file {};
    Backlog backlog;
    if (write == writes.end() || !IsFullSocket(socket, file) ||
        ioctl(socket, SIOCOUTQ, &backlog.bytes) != 0) {
      continue;
    }
    const auto last = before.find(file.st_ino);
    if (last != before.end() && last->second.bytes == backlog.bytes) {
      backlog.ticks = last->second.ticks + 1;
    }
    backlogs_[file.st_ino] = backlog;

    const auto& [peer, age] = *write;
    const bool stopped = age > limit && backlog.ticks >= limit;
    // All peers on a Unix socket have one name, so there the write may be another's.
    const bool trickles = age > 2 * limit && peer != kUnixPeer;
    if (!stopped && !trickles) continue;
    Log(LogLevel::kInfo, "closing the connection of ", peer,
        ", which has not taken its answer within --max_stall_seconds");
    Disconnect(socket);
  }
}

}  // namespace opserve

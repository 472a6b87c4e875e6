#include "server/store/bus_error_guard.h"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace opserve {

// A signal handler can take no lock, so slots form a list that only grows, and are reused.
struct BusErrorGuard::Slot {
  std::atomic<std::byte*> begin = nullptr;  // Null while the slot is free.
  std::atomic<size_t> size = 0;
  std::atomic<bool> tripped = false;
  Slot* next = nullptr;
};

namespace {

// A process has only one handler, so this is global.
struct {
  std::mutex mutex;  // Guards adding and taking slots, and installing the handler.
  std::atomic<BusErrorGuard::Slot*> slots = nullptr;
  struct sigaction earlier {};
} guards;

void OnBusError(int, siginfo_t* info, void*) {
  const int saved = errno;
  const auto* const address = static_cast<const std::byte*>(info->si_addr);
  for (BusErrorGuard::Slot* slot = guards.slots; slot != nullptr; slot = slot->next) {
    std::byte* const begin = slot->begin;
    const size_t size = slot->size;
    if (begin == nullptr || address < begin || address >= begin + size || slot->begin != begin) {
      continue;
    }
    slot->tripped = true;
    constexpr int kFlags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (mmap(begin, size, PROT_READ | PROT_WRITE, kFlags, -1, 0) == MAP_FAILED) break;
    errno = saved;
    return;
  }
  // A fault of some other kind, which ends the process as it would have.
  sigaction(SIGBUS, &guards.earlier, nullptr);
  raise(SIGBUS);
}

// A driver's compiler may have installed a handler of its own since the last time.
void InstallHandler() {
  struct sigaction ours {};
  struct sigaction found {};
  ours.sa_sigaction = OnBusError;
  ours.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &ours, &found);
  if (found.sa_sigaction != OnBusError) guards.earlier = found;
}

}  // namespace

BusErrorGuard::BusErrorGuard(std::span<std::byte> pages) {
  const std::lock_guard lock(guards.mutex);
  InstallHandler();
  slot_ = guards.slots;
  while (slot_ != nullptr && slot_->begin != nullptr) slot_ = slot_->next;
  if (slot_ == nullptr) guards.slots = slot_ = new Slot{.next = guards.slots};
  slot_->tripped = false;
  slot_->size = pages.size();
  slot_->begin = pages.data();
}

BusErrorGuard::~BusErrorGuard() { slot_->begin = nullptr; }

bool BusErrorGuard::tripped() const { return slot_->tripped; }

}  // namespace opserve

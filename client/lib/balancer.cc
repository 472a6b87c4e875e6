#include "client/lib/balancer.h"

#include <grpcpp/generic/generic_stub.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <random>
#include <tuple>

#include "wire/methods.h"

namespace opserve::client_internal {
namespace {

constexpr std::chrono::nanoseconds kProbeTimeout = std::chrono::seconds(2);
// A machine that loses power closes no connection, so its calls would wait for their deadlines.
constexpr int kSilencesToAbandon = 3;

template <class Work>
std::jthread Repeat(std::chrono::nanoseconds interval, Work work) {
  interval = std::min<std::chrono::nanoseconds>(interval, std::chrono::days(365));
  return std::jthread([interval, work](const std::stop_token& stop) {
    std::mutex mutex;  // Only for the wait.
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stopped.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
      work(stop);
    }
  });
}

// One health check under way.
struct Probe {
  std::shared_ptr<Replica> replica;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> rpc;
  grpc::ByteBuffer answer;
  grpc::Status status;

  bool serving() const {
    constexpr absl::string_view kServing = "\x08\x01";  // A HealthCheckResponse.
    grpc::Slice bytes;
    return status.ok() && answer.DumpToSingleSlice(&bytes).ok() &&
           absl::string_view(reinterpret_cast<const char*>(bytes.begin()), bytes.size()) ==
               kServing;
  }
};

}  // namespace

Balancer::Balancer(std::vector<Address> addresses, Credentials& credentials,
                   const ClientOptions& options)
    : credentials_(credentials),
      options_(options),
      addresses_(std::move(addresses)),
      turn_(std::random_device()()) {  // So that clients do not all begin with one replica.
  Resolve();
  const bool has_name = std::ranges::any_of(addresses_, &Address::is_name);
  if (has_name || replicas_.size() > 1) {
    checker_ = Repeat(options.health_interval, [this](const auto& stop) { CheckHealth(stop); });
  }
  if (has_name) resolver_ = Repeat(options.resolve_interval, [this](const auto&) { Resolve(); });
}

Replicas Balancer::All() const {
  const std::lock_guard lock(mutex_);
  return replicas_;
}

std::shared_ptr<Replica> Balancer::Pick(const Replicas& avoid) {
  const std::lock_guard lock(mutex_);
  const auto rank = [&](size_t i) {
    const std::shared_ptr<Replica>& replica = replicas_[i % replicas_.size()];
    return std::tuple(std::ranges::count(avoid, replica), !replica->healthy, replica->calls.load());
  };
  size_t best = turn_;
  for (size_t i = turn_ + 1; i < turn_ + replicas_.size(); ++i) {
    if (rank(i) < rank(best)) best = i;
  }
  turn_ = best % replicas_.size() + 1;
  return replicas_[turn_ - 1];
}

void Balancer::Resolve() {
  const Replicas old = All();
  Replicas fresh;
  for (Address& address : addresses_) {
    address.Resolve();
    for (const Endpoint& endpoint : address.endpoints()) {
      if (std::ranges::count(fresh, endpoint, &Replica::endpoint) > 0) continue;
      const auto known = std::ranges::find(old, endpoint, &Replica::endpoint);
      // One that appears later must pass a health check before it gets calls.
      fresh.push_back(known != old.end() ? *known
                                         : std::make_shared<Replica>(endpoint, old.empty()));
    }
  }
  const std::lock_guard lock(mutex_);
  replicas_.swap(fresh);
}

void Balancer::CheckHealth(const std::stop_token& stop) {
  // One that has left its name is watched until its calls are over.
  Replicas replicas = All();
  for (const auto& [replica, silences] : silences_) {
    if (replica->calls > 0 && std::ranges::count(replicas, replica) == 0) {
      replicas.push_back(replica);
    }
  }
  std::map<std::shared_ptr<Replica>, int> before = std::exchange(silences_, {});
  if (replicas.size() == 1) {  // There is no choice to make.
    silences_[replicas.front()] = 0;
    return;
  }

  grpc::CompletionQueue queue;
  const grpc::Slice empty;
  std::list<Probe> probes;
  for (const std::shared_ptr<Replica>& replica : replicas) {
    Probe& probe = probes.emplace_back();
    probe.replica = replica;
    probe.context.set_deadline(std::chrono::system_clock::now() + kProbeTimeout);
    probe.rpc = grpc::GenericStub(replica->Connect(credentials_, options_).channel)
                    .PrepareUnaryCall(&probe.context, wire::kHealthCheck, {&empty, 1}, &queue);
    probe.rpc->StartCall();
    probe.rpc->Finish(&probe.answer, &probe.status, &probe);
  }
  const std::stop_callback on_stop(stop, [&] {
    for (Probe& probe : probes) probe.context.TryCancel();
  });
  void* tag = nullptr;
  bool ok = false;
  for (size_t left = probes.size(); left > 0 && queue.Next(&tag, &ok); --left) {
    const Probe& probe = *static_cast<Probe*>(tag);
    probe.replica->healthy = probe.serving();
    const bool silent = probe.status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED;
    silences_[probe.replica] = silent ? before[probe.replica] + 1 : 0;
  }
  queue.Shutdown();

  if (std::ranges::none_of(probes, &Probe::serving)) return;  // The fault may be on this side.
  for (const auto& [replica, silences] : silences_) {
    if (silences >= kSilencesToAbandon) replica->Abandon();
  }
}

}  // namespace opserve::client_internal

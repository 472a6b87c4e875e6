// The C++ client of opserve.
//
//   absl::StatusOr<opserve::Client> client = opserve::Client::Connect("127.0.0.1:50051");
//   absl::StatusOr<opserve::Tensor> y = client->ReduceMean(x, {.axes = {{2, 3}}});
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/errors.h"
#include "opserve/expr.h"
#include "opserve/info.h"
#include "opserve/request.h"
#include "opserve/stream.h"

namespace opserve {

inline constexpr char kDefaultAddress[] = "127.0.0.1:50051";

struct ClientOptions {
  // Of each call, retries included.
  std::chrono::nanoseconds timeout = std::chrono::minutes(2);
  // Whether calls wait out a full queue or a server that restarts.
  bool retry = true;
  // How long a call waits for a server that has answered before and is now away.
  std::chrono::nanoseconds reconnect_timeout = std::chrono::seconds(30);
  // Also wait that long for a server that has never answered, instead of failing at once.
  bool wait_for_server = false;

  // Between look-ups of a DNS name, and between health checks where there are several servers.
  std::chrono::nanoseconds resolve_interval = std::chrono::seconds(5);
  std::chrono::nanoseconds health_interval = std::chrono::seconds(1);

  // Use TLS with the system's roots. Any tls_ option implies TLS. The files are PEM or DER, and are
  // read again for each new connection.
  bool tls = false;
  std::string tls_ca = {};           // The file of the authorities to trust instead.
  std::string tls_cert = {};         // The file of the client's certificate, for mutual TLS.
  std::string tls_key = {};          // The file of its key, if that is another.
  std::string tls_server_name = {};  // The name in the server's certificate, if not the address's.

  // The bearer token, or a file whose first token it is. A change of the file is followed.
  std::string token = {};
  std::string token_file = {};

  // Sent with every call and stream. The server logs x-request-id and traceparent.
  std::map<std::string, std::string> metadata = {};
};

// One connection to each server. Thread-safe. Calls of any size work: those past the server's
// message limit travel in chunks. Inputs are not copied, and results are aligned for any element
// type.
class Client {
 public:
  template <class T>
  using Callback = std::function<void(absl::StatusOr<T>)>;

  // `address` is HOST:PORT or unix:PATH, or several with commas. A DNS name stands for all its
  // addresses, and is looked up here. Calls are spread over the servers that are healthy.
  // Connections are made by the first calls.
  static absl::StatusOr<Client> Connect(std::string address = kDefaultAddress,
                                        ClientOptions options = {});

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();  // Cancels asynchronous calls, and waits for their callbacks. Not from a callback.

  // Blocking calls, which do all their work on the calling thread.

  absl::StatusOr<Tensor> Pad(Input x, PadOptions options, const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> ReduceMean(Input x, ReduceOptions options = {},
                                    const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> ReduceSum(Input x, ReduceOptions options = {},
                                   const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> ReduceSumSquare(Input x, ReduceOptions options = {},
                                         const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> DepthwiseConv(Input x, Input weights, Input bias = {},
                                       DepthwiseConvOptions options = {},
                                       const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> Convert(Input x, ConvertOptions options,
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> PointwiseConv(Input x, Input weights, Input bias = {},
                                       PointwiseConvOptions options = {},
                                       const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> SeparableConv(Input x, Input weights, Input bias, Input pointwise_weights,
                                       Input pointwise_bias = {}, SeparableConvOptions options = {},
                                       const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> Transpose(Input x, TransposeOptions options = {},
                                   const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> Reshape(Input x, ReshapeOptions options,
                                 const CallOptions& call = {}) const;
  absl::StatusOr<Tensor> Resize(Input x, ResizeOptions options, const CallOptions& call = {}) const;

  // Any operator, with operands in the order of OperatorInfo::operands.
  absl::StatusOr<Tensor> Apply(Operation operation, std::vector<Input> operands,
                               const CallOptions& call = {}) const;

  // A pipeline, or a model: Run({.model = "mobilenet", .inputs = {{"x", x}}})
  absl::StatusOr<Response> Run(Request request, const CallOptions& call = {}) const;

  // Asynchronous calls. `done` runs once, on the client's one thread, so it should be brief. It may
  // start more calls, but must not wait for a future or a stream of this client.

  std::future<absl::StatusOr<Tensor>> ApplyAsync(Operation operation, std::vector<Input> operands,
                                                 const CallOptions& call = {}) const;
  void ApplyAsync(Operation operation, std::vector<Input> operands, const CallOptions& call,
                  Callback<Tensor> done) const;
  std::future<absl::StatusOr<Response>> RunAsync(Request request,
                                                 const CallOptions& call = {}) const;
  void RunAsync(Request request, const CallOptions& call, Callback<Response> done) const;

  absl::StatusOr<Stream> OpenStream(StreamOptions options = {}) const;

  // Uploads a tensor that many calls will use, such as weights.
  absl::StatusOr<StoredTensor> Store(Tensor tensor, const CallOptions& call = {}) const;

  // Creates and registers a region of zeros. Needs `opserved --shared_memory` on the same host.
  absl::StatusOr<SharedMemory> CreateSharedMemory(size_t size, const CallOptions& call = {}) const;

  absl::StatusOr<ServerInfo> GetInfo(const CallOptions& call = {}) const;
  absl::StatusOr<ModelInfo> GetModel(const std::string& name, const CallOptions& call = {}) const;

  // OK if a server is serving now. It retries only if `call` asks for that.
  absl::Status CheckHealth(const CallOptions& call = {}) const;

  const std::string& address() const;

 private:
  struct Impl;
  explicit Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace opserve

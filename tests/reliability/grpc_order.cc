// Linked into the server, this tells ThreadSanitizer the orders that gRPC promises and that it
// cannot see in a library built without it: an operation completes after it has been started, and
// a slice is destroyed after it has been made.

#include <dlfcn.h>
#include <grpc/grpc.h>

#include <functional>
#include <memory>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// The names are those of the functions that these declare or replace.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void __tsan_acquire(void* address);
void __tsan_release(void* address);

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t count, void* tag,
                                      void* reserved) {
  __tsan_release(tag);
  return REAL(grpc_call_start_batch)(call, ops, count, tag, reserved);
}

grpc_call_error grpc_server_request_registered_call(grpc_server* server, void* method,
                                                    grpc_call** call, gpr_timespec* deadline,
                                                    grpc_metadata_array* metadata,
                                                    grpc_byte_buffer** payload,
                                                    grpc_completion_queue* call_queue,
                                                    grpc_completion_queue* queue, void* tag) {
  __tsan_release(tag);
  return REAL(grpc_server_request_registered_call)(server, method, call, deadline, metadata,
                                                   payload, call_queue, queue, tag);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline,
                                      void* reserved) {
  const grpc_event event = REAL(grpc_completion_queue_next)(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

int grpc_completion_queue_thread_local_cache_flush(grpc_completion_queue* queue, void** tag,
                                                   int* ok) {
  const int found = REAL(grpc_completion_queue_thread_local_cache_flush)(queue, tag, ok);
  if (found != 0) __tsan_acquire(*tag);
  return found;
}

grpc_slice grpc_slice_new_with_user_data(void* bytes, size_t size, void (*destroy)(void*),
                                         void* data) {
  using Cleanup = std::function<void()>;
  auto* const cleanup = new Cleanup([destroy, data] { destroy(data); });
  __tsan_release(cleanup);
  const auto run = [](void* made) {
    __tsan_acquire(made);
    (*std::unique_ptr<Cleanup>(static_cast<Cleanup*>(made)))();
  };
  return REAL(grpc_slice_new_with_user_data)(bytes, size, run, cleanup);
}
}
// NOLINTEND(readability-identifier-naming)

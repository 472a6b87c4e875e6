// Coroutines, so that work which waits several times reads from top to bottom.
//
// GCC 12 destroys an aggregate or a lambda twice if it is built within a co_await expression. Name
// any that owns something first.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "core/status_macros.h"

#define CO_RETURN_IF_ERROR(expr)                                         \
  do {                                                                   \
    if (absl::Status status_ = (expr); !status_.ok()) co_return status_; \
  } while (false)

#define CO_ASSIGN_OR_RETURN(lhs, expr)                    \
  auto OPSERVE_CONCAT(result_, __LINE__) = (expr);        \
  if (!OPSERVE_CONCAT(result_, __LINE__).ok()) {          \
    co_return OPSERVE_CONCAT(result_, __LINE__).status(); \
  }                                                       \
  lhs = *std::move(OPSERVE_CONCAT(result_, __LINE__))  // NOLINT(bugprone-macro-parentheses)

namespace opserve {

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)

// A coroutine that starts when it is awaited, and gives a T.
template <class T>
class [[nodiscard]] Task {
 public:
  struct promise_type {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().caller;
      }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void return_value(T value) { result.emplace(std::move(value)); }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = {};
    std::optional<T> result = {};
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() { return *std::move(handle_.promise().result); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

// A coroutine that starts at once, and frees itself at its end.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

}  // namespace opserve

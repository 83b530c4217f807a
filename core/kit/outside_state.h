// Catches state that a model file keeps outside `State`: in a global, in a
// function's static, or on the heap. A search would take two different
// situations for one, and could pass a model that fails.
//
// The loader lists the file's variables, and runtime_checks.h reports what it
// allocates. Each is copied once it is initialised, and compared with its copy
// after every step. Most models have none, and pay nothing.

#ifndef CQCHECK_CORE_KIT_OUTSIDE_STATE_H_
#define CQCHECK_CORE_KIT_OUTSIDE_STATE_H_

#include <atomic>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

namespace internal {

#ifdef CQCHECK_MODEL_FILE

extern "C" void* __real_malloc(size_t bytes);
extern "C" void __real_free(void* block);

// A list node for memory that must not change. A copy of that memory follows
// the node.
struct WatchedRegion {
  WatchedRegion* next;
  const char* name;  // Null for a block of the heap.
  const void* address;
  size_t bytes;
};

inline constinit std::span<const abi::StaticVariable> static_variables;
// What all instances share: the memory of variables that are initialised once.
inline constinit std::atomic<WatchedRegion*> watched_by_all = nullptr;
// The file's own initialisers run before anything else, and are tracked too.
inline constinit bool loading = true;
// Whether this thread's allocations are tracked, and those tracked so far.
inline constinit thread_local bool tracking = false;
inline constinit thread_local WatchedRegion* tracked = nullptr;

inline void Track(const char* name, const void* address, size_t bytes) {
  void* const room = __real_malloc(sizeof(WatchedRegion) + bytes);
  tracked = new (room) WatchedRegion{tracked, name, address, bytes};
}

inline void Untrack(const void* address) {
  for (WatchedRegion** link = &tracked; *link != nullptr;
       link = &(*link)->next) {
    if ((*link)->address == address) {
      __real_free(std::exchange(*link, (*link)->next));
      return;
    }
  }
}

// Takes a copy of each tracked region, and returns the list.
inline WatchedRegion* TakeTracked() {
  for (WatchedRegion* item = tracked; item != nullptr; item = item->next) {
    std::memcpy(item + 1, item->address, item->bytes);
  }
  return std::exchange(tracked, nullptr);
}

inline void WatchForAll(WatchedRegion* list) {
  while (list != nullptr) {
    WatchedRegion* const item = std::exchange(list, list->next);
    item->next = watched_by_all.load();
    while (!watched_by_all.compare_exchange_weak(item->next, item)) {
    }
  }
}

inline void TakeStaticVariables(std::span<const abi::StaticVariable> all) {
  if (!std::exchange(loading, false)) {
    return;
  }
  static_variables = all;
  for (const abi::StaticVariable& variable : all) {
    if (variable.guard != nullptr && *variable.guard != std::byte{0}) {
      Track(variable.name, variable.address, variable.bytes);
    }
  }
  WatchForAll(TakeTracked());
}

// Tracks this thread's allocations until the end of its scope. With `on` false
// it pauses tracking, for the kit's own bookkeeping.
class AllocationScope {
 public:
  explicit AllocationScope(bool on = true)
      : was_on_(std::exchange(tracking, on)),
        outer_(std::exchange(tracked, nullptr)) {}
  AllocationScope(const AllocationScope&) = delete;
  AllocationScope& operator=(const AllocationScope&) = delete;
  ~AllocationScope() {
    Free(std::exchange(tracked, outer_));
    tracking = was_on_;
  }

  // Call this after the model's constructor, which may set some globals.
  void WatchForInstance(Registry& registry) const {
    for (const abi::StaticVariable& variable : static_variables) {
      if (variable.guard == nullptr) {
        Track(variable.name, variable.address, variable.bytes);
      }
    }
    registry.watched = TakeTracked();
  }

  static void Free(WatchedRegion* list) {
    while (list != nullptr) {
      __real_free(std::exchange(list, list->next));
    }
  }

 private:
  const bool was_on_;
  WatchedRegion* const outer_;
};

[[gnu::noinline]] inline void RequireUnchanged(const WatchedRegion* list) {
  for (; list != nullptr; list = list->next) {
    if (std::memcmp(list + 1, list->address, list->bytes) != 0) {
      // Restore the memory, so that the steps which lead here can be found.
      std::memcpy(const_cast<void*>(list->address), list + 1, list->bytes);
      throw std::logic_error(
          "it changes " +
          (list->name == nullptr
               ? "memory on the heap"
               : std::string("the variable '") + list->name + "'") +
          ", but all that changes belongs in State");
    }
  }
}

inline void RequireOnlyStateChanged() {
  const WatchedRegion* const own = TheRegistry().watched;
  const WatchedRegion* const shared =
      watched_by_all.load(std::memory_order_acquire);
  if (own != nullptr || shared != nullptr) [[unlikely]] {
    RequireUnchanged(own);
    RequireUnchanged(shared);
  }
}

#else

// The built-in models are linked by the build, which lists no variables.
class AllocationScope {
 public:
  explicit AllocationScope(bool /*on*/ = true) {}
  void WatchForInstance(Registry& /*registry*/) const {}
  static void Free(WatchedRegion* /*list*/) {}
};

inline void RequireOnlyStateChanged() {}

#endif

}  // namespace internal

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_OUTSIDE_STATE_H_

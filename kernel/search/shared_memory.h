// Memory that a search shares with the processes that it forks, and two
// containers in it. All may read and add at once, and nothing ever moves.

#ifndef CQCHECK_KERNEL_SEARCH_SHARED_MEMORY_H_
#define CQCHECK_KERNEL_SEARCH_SHARED_MEMORY_H_

#include <pthread.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>

#include "core/runtime/guard.h"

namespace cq::kernel {

class SharedMutex {
 public:
  class Lock {
   public:
    // Throws if a process has died while it held the mutex.
    explicit Lock(SharedMutex& mutex);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(mutex_); }

   private:
    const OutsideModel outside_;  // A watchdog must not jump out with it held.
    pthread_mutex_t* const mutex_;
  };

  SharedMutex();
  SharedMutex(const SharedMutex&) = delete;
  SharedMutex& operator=(const SharedMutex&) = delete;

 private:
  pthread_mutex_t mutex_ = {};
};

class SharedArena {
 public:
  // Reserves address space only, and throws if there is none. Allocating throws
  // once it runs out.
  SharedArena();
  SharedArena(const SharedArena&) = delete;
  SharedArena& operator=(const SharedArena&) = delete;
  ~SharedArena();

  // Zeroed, and aligned to 8 bytes.
  std::byte* Allocate(size_t bytes);
  std::byte* AllocateLines(size_t bytes);
  template <typename T>
  T& New() {
    return *new (AllocateLines(sizeof(T))) T();
  }
  // Frees the pages, which then read as zero.
  void Release(std::byte* start, size_t bytes);
  // Only while no other process uses it.
  void Clear();

  std::byte* start() const { return start_; }
  uint64_t capacity() const { return size_; }
  uint64_t bytes() const { return header().used - header().released; }

 private:
  struct alignas(64) Header {
    std::atomic<uint64_t> used = sizeof(Header);
    std::atomic<uint64_t> released = 0;
  };

  Header& header() const { return *reinterpret_cast<Header*>(start_); }

  std::byte* start_ = nullptr;
  size_t size_ = 0;
};

// An unbounded array, whose elements start as zero.
template <typename T>
class SharedArray {
 public:
  // `arena` must outlive it.
  explicit SharedArray(SharedArena& arena)
      : arena_(&arena), shared_(&arena.New<Shared>()) {}

  T& operator[](uint64_t index) const {
    index += kFirstSegment;
    const int segment = std::bit_width(index) - 1;
    T* start = shared_->segments[segment].load(std::memory_order_acquire);
    if (start == nullptr) [[unlikely]] {
      start = AddSegment(segment);
    }
    return start[index - (uint64_t{1} << segment)];
  }

 private:
  static constexpr uint64_t kFirstSegment = 256;

  struct Shared {
    // Each is twice as long as the one before.
    std::array<std::atomic<T*>, 48> segments = {};
    SharedMutex mutex;
  };

  [[gnu::noinline]] T* AddSegment(int segment) const {
    const SharedMutex::Lock lock(shared_->mutex);
    std::atomic<T*>& start = shared_->segments[segment];
    if (start == nullptr) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
      start = reinterpret_cast<T*>(arena_->Allocate(sizeof(T) << segment));
    }
    return start;
  }

  SharedArena* arena_;
  Shared* shared_;
};

// A hash table of numbers, whose meaning only the caller knows. Finding takes
// no lock, and adding takes that of one shard.
class SharedIndex {
 public:
  // The arenas must outlive it. That of the slots may be cleared, with Clear().
  SharedIndex(SharedArena& arena, SharedArena& slot_arena)
      : slot_arena_(&slot_arena), shared_(&arena.New<Shared>()) {}

  // This may miss a number that is being added, or whose shard is growing.
  template <typename Matches>
  std::optional<uint32_t> Find(uint64_t hash, Matches matches) const {
    const Slot* const table =
        shared_->tables[ShardOf(hash)].load(std::memory_order_acquire);
    if (table == nullptr) {
      return std::nullopt;
    }
    const uint64_t mask = table[0].load(std::memory_order_relaxed);
    for (uint64_t at = hash & mask; mask != 0; at = (at + 1) & mask) {
      const uint64_t slot = table[at + 1].load(std::memory_order_acquire);
      if (slot == 0) {
        break;
      }
      const uint32_t number = (slot >> 32) - 1;
      if (static_cast<uint32_t>(slot ^ hash) == 0 && matches(number)) {
        return number;
      }
    }
    return std::nullopt;
  }

  // `make` gives the new number, if none matches.
  template <typename Matches, typename Make>
  uint32_t FindOrAdd(uint64_t hash, Matches matches, Make make) {
    if (const std::optional<uint32_t> found = Find(hash, matches)) {
      return *found;
    }
    const SharedMutex::Lock lock(shared_->shards[ShardOf(hash)].mutex);
    if (const std::optional<uint32_t> found = Find(hash, matches)) {
      return *found;
    }
    const uint32_t number = make();
    Insert(hash, number);
    return number;
  }

  // Only while no other process uses it.
  void Clear();

 private:
  static constexpr int kShardBits = 6;

  // A slot has its number plus 1, and then half of its hash, so that growing
  // needs nothing else. A table begins with its mask.
  using Slot = std::atomic<uint64_t>;

  struct alignas(64) Shard {
    SharedMutex mutex;
    uint64_t count = 0;
  };

  struct Shared {
    std::array<std::atomic<Slot*>, 1 << kShardBits> tables = {};
    std::array<Shard, 1 << kShardBits> shards;
  };

  static size_t ShardOf(uint64_t hash) { return hash >> (64 - kShardBits); }
  void Insert(uint64_t hash, uint32_t number);

  SharedArena* slot_arena_;
  Shared* shared_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_SHARED_MEMORY_H_

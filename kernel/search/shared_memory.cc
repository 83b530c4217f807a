#include "kernel/search/shared_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace cq::kernel {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kLeastArenaBytes = size_t{16} << 20;

uint64_t UpTo(uint64_t multiple, uint64_t value) {
  return (value + multiple - 1) / multiple * multiple;
}

void PutSlot(std::atomic<uint64_t>* table, uint64_t slot) {
  const uint64_t mask = table[0].load(std::memory_order_relaxed);
  uint64_t at = slot & mask;
  while (table[at + 1].load(std::memory_order_relaxed) != 0) {
    at = (at + 1) & mask;
  }
  table[at + 1].store(slot, std::memory_order_release);
}

}  // namespace

SharedMutex::SharedMutex() {
  pthread_mutexattr_t attributes = {};
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

SharedMutex::Lock::Lock(SharedMutex& mutex) : mutex_(&mutex.mutex_) {
  if (const int error = pthread_mutex_lock(mutex_); error != 0) {
    if (error == EOWNERDEAD) {
      pthread_mutex_unlock(mutex_);  // Nobody can take it after this.
    }
    throw std::runtime_error("a process of the search has died");
  }
}

SharedArena::SharedArena() {
  rlimit addresses = {};
  getrlimit(RLIMIT_AS, &addresses);
  size_ = std::min<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                             addresses.rlim_cur / 8);
  // A kernel that does not overcommit refuses so much.
  for (;; size_ /= 2) {
    void* const start = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED) {
      madvise(start, size_, MADV_DONTDUMP);
      start_ = reinterpret_cast<std::byte*>(new (start) Header());
      return;
    }
    if (size_ < kLeastArenaBytes) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot map memory for the search");
    }
  }
}

SharedArena::~SharedArena() { munmap(start_, size_); }

std::byte* SharedArena::Allocate(size_t bytes) {
  const uint64_t at =
      header().used.fetch_add(UpTo(8, bytes), std::memory_order_relaxed);
  if (at + bytes > size_) {
    throw std::length_error(
        "the search's tables have no more addresses; raise 'ulimit -v' if that "
        "is set");
  }
  return start_ + at;
}

std::byte* SharedArena::AllocateLines(size_t bytes) {
  return start_ + UpTo(kLineBytes,
                       Allocate(UpTo(kLineBytes, bytes) + kLineBytes) - start_);
}

void SharedArena::Release(std::byte* start, size_t bytes) {
  const uint64_t page = sysconf(_SC_PAGESIZE);
  const uint64_t first = UpTo(page, start - start_);
  const uint64_t end = (start - start_ + bytes) / page * page;
  if (first + 4 * page <= end &&
      madvise(start_ + first, end - first, MADV_REMOVE) == 0) {
    header().released += end - first;
  }
}

void SharedArena::Clear() {
  std::memset(start_, 0, header().used);
  new (start_) Header();
}

void SharedIndex::Insert(uint64_t hash, uint32_t number) {
  std::atomic<Slot*>& current = shared_->tables[ShardOf(hash)];
  Slot* const old = current;
  const uint64_t size = old == nullptr ? 0 : old[0] + 1;
  if (4 * ++shared_->shards[ShardOf(hash)].count > 3 * size) {
    const uint64_t larger = std::max<uint64_t>(2 * size, 8);
    auto* const table = reinterpret_cast<Slot*>(
        slot_arena_->Allocate((larger + 1) * sizeof(Slot)));
    table[0] = larger - 1;
    for (uint64_t at = 1; at <= size; ++at) {
      if (const uint64_t slot = old[at].load(std::memory_order_relaxed)) {
        PutSlot(table, slot);
      }
    }
    current = table;
    if (old != nullptr) {
      slot_arena_->Release(reinterpret_cast<std::byte*>(old),
                           size * sizeof(Slot));
    }
  }
  PutSlot(current, (uint64_t{number} + 1) << 32 | static_cast<uint32_t>(hash));
}

void SharedIndex::Clear() {
  for (size_t shard = 0; shard < shared_->shards.size(); ++shard) {
    shared_->tables[shard].store(nullptr, std::memory_order_relaxed);
    shared_->shards[shard].count = 0;
  }
}

}  // namespace cq::kernel

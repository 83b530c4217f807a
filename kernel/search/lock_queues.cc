#include "kernel/search/lock_queues.h"

namespace cq::kernel {
namespace {

constexpr uint32_t kLockBytes = 4;

}  // namespace

void LockQueues::Add(const FootprintEntry& access) {
  if (!access.is_shared && !Conflict(access.kind, AccessKind::kAcquire)) {
    return;
  }
  for (uint32_t word = access.address / kLockBytes;
       word * kLockBytes < access.end(); ++word) {
    if (otherwise_used_.insert(word).second && skipped_.contains(word)) {
      ++lesson_count_;
    }
  }
}

bool LockQueues::MayBeSkipped(uint32_t lock) {
  const uint32_t word = lock / kLockBytes;
  // Footprints leave out most of a thread's own stack.
  if (may_be_skipped_ && Memory::StackAt(lock) < 0 &&
      !otherwise_used_.contains(word) && !skipped_.contains(word)) {
    gate_.NoteChange();
    skipped_.insert(word);
  }
  return skipped_.contains(word);
}

void LockQueues::DistrustLoops() {
  if (!skipped_.empty()) {
    may_be_skipped_ = false;
    ++lesson_count_;
  }
}

void LockQueues::Adopt() {
  skipped_.clear();
  lesson_count_ = 0;
}

}  // namespace cq::kernel

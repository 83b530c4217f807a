// What the preloaded library keeps for each of the program's verbs objects. The
// objects have no room for it, so it is found by their addresses.

#ifndef CQCHECK_RECORDINGS_RECORDER_SHADOWS_H_
#define CQCHECK_RECORDINGS_RECORDER_SHADOWS_H_

#include <infiniband/verbs.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace cq::recorder {

// Keeps the calls on one queue in the order of their messages. The provider has
// such a lock of its own, held over the same calls, so this adds no deadlock.
class QueueLock {
 public:
  void Lock() {
    pthread_mutex_lock(&mutex_);
    ++depth_;
  }
  void Unlock() {
    --depth_;
    pthread_mutex_unlock(&mutex_);
  }
  // Whether the provider has called one verb to carry out another.
  bool nested() const { return depth_ > 1; }

 private:
  pthread_mutex_t mutex_ = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  int depth_ = 0;
};

class QueueGuard {
 public:
  explicit QueueGuard(QueueLock& lock) : lock_(lock) { lock_.Lock(); }
  QueueGuard(const QueueGuard&) = delete;
  QueueGuard& operator=(const QueueGuard&) = delete;
  ~QueueGuard() { lock_.Unlock(); }

 private:
  QueueLock& lock_;
};

// Each shadow keeps the provider's own functions, which ours have replaced.
struct ContextShadow {
  ibv_context_ops ops;
  decltype(verbs_context::create_qp_ex) create_qp_ex;
  decltype(verbs_context::create_cq_ex) create_cq_ex;
  decltype(verbs_context::create_srq_ex) create_srq_ex;
  decltype(verbs_context::create_wq) create_wq;
  uint8_t device;
  bool iwarp;
};

// In the rest, `id` is 0 unless the object was recorded.
struct CqShadow {
  std::atomic<uint32_t> id;
  uint32_t handle;
  uint32_t last_empty_ms;
  // How many destroys of its QPs have returned: so far, and before the latest
  // poll that found it empty.
  std::atomic<uint32_t> destroys;
  int64_t destroys_when_empty;
  QueueLock polls;
  ibv_cq_ex original;
};

struct QpShadow {
  std::atomic<uint32_t> id;
  bool extended;
  bool batch_is_empty;           // As far as we have seen.
  uint64_t last_wr_id;           // As the latest batch left it.
  std::array<CqShadow*, 2> cqs;  // Null for none, and for a repeat.
  QueueLock sends;
  QueueLock receives;
  ibv_qp_ex original;
};

struct SrqShadow {
  std::atomic<uint32_t> id;
  QueueLock receives;
};

// Finds the shadow of `object`, or makes a blank one. Looking takes no lock. A
// shadow is never freed, and serves the next object at the same address.
template <typename Shadow>
Shadow& ShadowOf(const void* object) {
  struct Node {
    const void* object;
    Node* next;
    Shadow shadow;
  };
  constexpr int kBucketBits = 14;
  static constinit std::atomic<Node*> buckets[1 << kBucketBits] = {};
  std::atomic<Node*>& bucket =
      buckets[reinterpret_cast<uintptr_t>(object) * 0x9E3779B97F4A7C15ULL >>
              (64 - kBucketBits)];
  Node* first = bucket.load(std::memory_order_acquire);
  while (true) {
    for (Node* node = first; node != nullptr; node = node->next) {
      if (node->object == object) {
        return node->shadow;
      }
    }
    void* memory = std::malloc(sizeof(Node));
    if (memory == nullptr) {
      std::abort();
    }
    Node* node = new (memory) Node{object, first, {}};
    if (bucket.compare_exchange_strong(first, node)) {
      return node->shadow;
    }
    std::free(memory);
  }
}

template <typename Shadow>
uint32_t IdOf(const void* object) {
  return object == nullptr ? 0 : ShadowOf<Shadow>(object).id.load();
}

// Puts `ours` in `slot`, and keeps what was there, unless it is empty or ours.
template <typename Function>
void Hook(Function& slot, Function& original, Function ours) {
  if (slot != nullptr && slot != ours) {
    original = slot;
    slot = ours;
  }
}

// In posts.cc and polls.cc.
void HookPosts(ibv_context& context, ContextShadow& shadow);
void HookPosts(ibv_qp_ex& qp, QpShadow& shadow);
// Records the request that a builder is about to add to the QP's batch.
void AnnounceBuilt(ibv_qp_ex* qp, int opcode);
void HookPolls(ibv_context& context, ContextShadow& shadow);
void HookPolls(ibv_cq_ex& cq, CqShadow& shadow);

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_SHADOWS_H_

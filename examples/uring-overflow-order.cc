// When io_uring's CQ ring is full, completions wait on an overflow list. Once
// the application had freed a slot, a new completion could go straight into the
// ring, ahead of that list, which breaks the order that linked requests
// promise. With the fix, it joins the list for as long as the list has entries.
//
// Source: Linux aa1df3a360a0, "io_uring: fix CQE reordering", posted for stable
// on 2022-10-12.

#include "model/verbs/one_queue.h"

namespace {

constexpr int kRingSize = 1;

// The requests are one linked chain, and so finish in order.
struct State {
  cq::Ring<cq::Count> chain;
  cq::Ring<cq::Count> ring;
  cq::Ring<cq::Count> overflow;

  void Fields(cq::Fields& fields, int wrs) const {
    fields.Add("chain", chain, wrs, wrs);
    fields.Add("ring", ring, kRingSize, wrs);
    fields.Add("overflow", overflow, wrs, wrs);
  }
};

class IoUring : public verbs::OneQueue<State> {
 public:
  IoUring() : OneQueue(/*wrs=*/4, cq::SetOf(kInOrder)) {
    cq::Summary("io_uring: a CQE overtakes the overflow list");
    cq::Variant("buggy", {}, "A CQE takes any free slot");
    cq::Variant("fixed", {"buggy", "test_overflow=true"},
                "It goes behind those that have overflowed");
  }

  void Actions(cq::Actions& actions) {
    actions.Add("submit", "application", MayPost(),
                [&] { state.chain.PushBack(Post()); });
    actions.AddFair("finish", "kernel", !state.chain.empty(), [&] {
      Finished(state.chain.front());
      io_fill_cqe(state.chain.PopFront());
    });
    actions.AddFair("consume", "application", !state.ring.empty(),
                    [&] { consume(); });
    actions.AddFair("flush_overflow", "kernel", may_flush(), [&] {
      while (may_flush()) {
        state.ring.PushBack(state.overflow.PopFront());
      }
    });
  }

 private:
  bool has_room() const { return state.ring.size() < kRingSize; }
  bool may_flush() const { return has_room() && !state.overflow.empty(); }

  void io_fill_cqe(cq::Count request) {
    Retired(request);
    if (has_room() && (state.overflow.empty() || !test_overflow_)) {
      state.ring.PushBack(request);
    } else {
      cq::Note("its CQE joins the overflow list");
      state.overflow.PushBack(request);
    }
  }

  void consume() { Polled(state.ring.PopFront()); }

  const bool test_overflow_ = cq::Switch(
      "test_overflow", false, "No CQE enters the ring past the overflow list");
};

}  // namespace

CQCHECK_MODEL(IoUring)

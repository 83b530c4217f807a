// To remove a QP's CQEs from a shared CQ, mlx4 slides the older entries forward
// over them. The owner bit that marks an entry as software's flips on each lap,
// and an entry that was copied across the end of the ring took its old bit with
// it. It then looks unwritten, and blocks the CQ.
//
// Source: rdma-core 81b83b34f, "Handle buffer wraparound in mlx4_cq_clean()",
// 2007-06-13.

#include "model/verbs/driver.h"

namespace {

constexpr int kSlots = 8;
// Indexes count two laps. They start in the last slot of the second, so that
// the first two CQEs lie on either side of the end.
constexpr int kIndexMask = 2 * kSlots - 1;

struct Slot {
  verbs::Cqe cqe;
  bool owner = true;

  void Fields(cq::Fields& fields, const verbs::Options& options) const {
    fields.Add("cqe", cqe, options);
    fields.Add("owner", owner);
  }
};

struct State {
  std::array<Slot, kSlots> ring;
  uint8_t cons_index = kIndexMask;
  uint8_t hw_index = kIndexMask;  // The device's own.

  void Fields(cq::Fields& fields, const verbs::Options& options) const {
    fields.Add("ring", ring, kSlots, options);
    fields.Add("cons_index", cons_index, kIndexMask);
    fields.Add("hw_index", hw_index, kIndexMask);
  }
};

class Mlx4 : public verbs::Driver<State> {
 public:
  Mlx4()
      : Driver({.wrs = 2, .resets = 0, .qps = 2, .depth = 2, .destroy = true}) {
    cq::Summary("libmlx4: cleaning a CQ across its end hides a CQE");
    cq::Variant("buggy", {}, "A moved CQE takes its owner bit along");
    cq::Variant("fixed", {"buggy", "keep_owner_bit=true"},
                "The slot that it moves to keeps its own");
    cq::Require(options.shared_cq && 2 * options.qps * options.depth <= kSlots,
                "this model has one CQ, of eight entries");
    slot(state.hw_index).owner = false;  // It has yet to be written this lap.
  }

  void write_cqe(int /*cq*/, const verbs::Cqe& cqe) override {
    slot(state.hw_index) = {cqe, lap(state.hw_index)};
    state.hw_index = (state.hw_index + 1) & kIndexMask;
  }

  int poll_cq(int /*cq*/, int budget) override {
    int polled = 0;
    for (; polled < budget && is_sw_cqe(state.cons_index); ++polled) {
      CompleteUpTo(slot(state.cons_index).cqe);
      consume(1);
    }
    return polled;
  }

  bool req_notify_cq(int cq) override {
    hw.Arm(cq);
    return is_sw_cqe(state.cons_index);
  }

  void clean_cq(int /*cq*/, int qp) override {
    int index = state.cons_index;
    while (is_sw_cqe(index)) {
      ++index;
    }
    int freed = 0;
    while (--index >= state.cons_index) {
      if (slot(index).cqe.qp == qp) {
        ++freed;
      } else if (freed > 0) {
        cq::Note("moves slot ", index % kSlots, " to ",
                 (index + freed) % kSlots);
        Slot& to = slot(index + freed);
        to = {slot(index).cqe, keep_owner_bit_ ? to.owner : slot(index).owner};
      }
    }
    consume(freed);
  }

 private:
  static bool lap(int index) { return (index & kSlots) != 0; }
  Slot& slot(int index) { return state.ring[index % kSlots]; }
  bool is_sw_cqe(int index) { return slot(index).owner == lap(index); }

  void consume(int count) {
    state.cons_index = (state.cons_index + count) & kIndexMask;
  }

  const bool keep_owner_bit_ =
      cq::Switch("keep_owner_bit", false,
                 "A slot keeps its owner bit when a CQE moves in");
};

}  // namespace

CQCHECK_MODEL(Mlx4)

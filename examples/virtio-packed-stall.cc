// A virtio driver asks for an interrupt at a later place in a packed ring, and
// then checks whether the device is past that place already. It looked at the
// used flag of the descriptor there. But the device writes only the first
// descriptor of a chain, so that flag may never be set, and the queue stalls.
// The fix looks at the next descriptor that the driver expects.
//
// Source: "virtio_ring: fix stalls for packed rings", applied 2019-10-27.

#include "model/verbs/one_queue.h"

namespace {

constexpr int kRingSize = 4;

struct Descriptor {
  cq::Count id = 0;
  uint8_t chain = 0;  // The chain's length in its first descriptor, or else 0.
  bool used = false;

  void Fields(cq::Fields& fields, int wrs) const {
    fields.Add("id", id, wrs);
    fields.Add("chain", chain, kRingSize);
    fields.Add("used", used);
  }
};

// Places in the ring are counted from last_used_idx.
struct State {
  cq::Ring<Descriptor, kRingSize> ring;
  uint8_t device_next = 0;
  uint8_t event = 0;

  void Fields(cq::Fields& fields, int wrs) const {
    fields.Add("ring", ring, kRingSize, wrs);
    fields.Add("device_next", device_next, kRingSize);
    fields.Add("event", event, kRingSize);
  }
};

class VirtioPacked : public verbs::OneQueue<State> {
 public:
  VirtioPacked() : OneQueue(/*wrs=*/3, cq::SetOf(kInOrder, kNoLostWakeup)) {
    cq::Summary("virtio_ring: a packed queue sleeps on a used buffer");
    cq::Variant("buggy", {}, "It checks the descriptor at the event's place");
    cq::Variant("fixed", {"buggy", "check_last_used=true"},
                "It checks the next one");
  }

  void Actions(cq::Actions& actions) {
    const int room = kRingSize - state.ring.size();
    actions.Add("add_outbuf", "driver", room > 0 && MayPost(),
                [&] { add_outbuf(cq::Choose("chain", 1, room)); });
    actions.AddFair("hw_use", "device", state.device_next < state.ring.size(),
                    [&] { use_chain(); });
    actions.AddFair("get_buf", "driver", !asleep() && is_used(0),
                    [&] { get_buf(); });
    actions.Add("enable_cb_delayed", "driver", !asleep(), [&] {
      const int event = state.ring.size() * 3 / 4;
      cq::Note("asks for an interrupt at descriptor ", event);
      if (!is_used(check_last_used_ ? 0 : event)) {
        state.event = event;
        Sleep();
      }
    });
  }

 private:
  bool CanPoll() const override { return is_used(0); }

  bool is_used(int place) const {
    return place < state.ring.size() && state.ring[place].used;
  }

  void add_outbuf(uint8_t chain) {
    state.ring.PushBack({Post(), chain});
    for (int i = 1; i < chain; ++i) {
      state.ring.PushBack({});
    }
  }

  // The device interrupts as it passes the event's place, and only then.
  void use_chain() {
    const int from = state.device_next;
    Finished(state.ring[from].id);
    state.ring[from].used = true;
    state.device_next += state.ring[from].chain;
    if (asleep() && from <= state.event && state.event < state.device_next) {
      state.event = 0;
      Wake();
    }
  }

  void get_buf() {
    const Descriptor head = state.ring.front();
    for (int i = 0; i < head.chain; ++i) {
      state.ring.PopFront();
    }
    state.device_next -= head.chain;
    Retired(head.id);
    Polled(head.id);
  }

  const bool check_last_used_ = cq::Switch(
      "check_last_used", false, "The check is of the next descriptor");
};

}  // namespace

CQCHECK_MODEL(VirtioPacked)

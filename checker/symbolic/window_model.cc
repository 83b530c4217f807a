// For tests: a sender that retires messages as their packets are acknowledged,
// with faults to plant in it.

#include <array>
#include <cstdint>

#include "core/kit.h"

namespace {

enum class Fault : uint8_t {
  kNone,
  kPlainOrder,
  kUnmaskedDistance,
  kUnmaskedLast,  // Harmless, since only a masked difference reads it.
  kFatalAtWrap,
  // The rest are faults in the model itself, or are too hard for a proof.
  kUnmaskedNext,
  kEmptyChoice,
  kHiddenState,
  kCountsPackets,
  kHardQuestion,
  kWandersForEver,
};
constexpr std::array kFaultNames = {
    "none",          "plain-order",   "unmasked-distance",
    "unmasked-last", "fatal-at-wrap", "unmasked-next",
    "empty-choice",  "hidden-state",  "counts-packets",
    "hard-question", "wanders"};

constexpr uint32_t kMtu = 4;

struct State {
  bool connected = false;
  uint8_t posts = 0;
  cq::Seq next;
  cq::Ring<cq::Seq, 4> last_psns;
  // The device: how many of the newest messages it has yet to finish.
  uint8_t unfinished = 0;
  cq::Seq acked;
  bool acked_part = false;
};

class Window {
 public:
  void Fields(cq::Fields& fields) const {
    fields.Add("connected", state.connected);
    fields.Add("posts", state.posts, wrs_);
    fields.Add("next", state.next, mask_);
    fields.Add("last_psns", state.last_psns, wrs_,
               fault_ == Fault::kUnmaskedLast ? UINT32_MAX : mask_);
    fields.Add("unfinished", state.unfinished, wrs_);
    fields.Add("acked", state.acked, mask_);
    fields.Add("acked_part", state.acked_part);
  }

  void Actions(cq::Actions& actions) {
    actions.Add("connect", "sender", !state.connected, [&] {
      state.connected = true;
      state.next = cq::ChooseSeq("psn", 0, mask_);
      state.acked = (state.next - 1) & mask_;
    });
    actions.Add("post", "sender", state.connected && state.posts < wrs_,
                [&] { Post(); });
    actions.AddFair("poll", "sender", true, [&] { Poll(); });
    actions.Add("ack_part", "device", !state.acked_part && PacketsLeft() > 1,
                [&] {
                  Ack(cq::ChooseSeq("packets", 1, PacketsLeft() - 1));
                  state.acked_part = true;
                });
    actions.AddFair("ack", "device", state.unfinished > 0, [&] {
      Ack(PacketsLeft());
      state.acked_part = false;
      --state.unfinished;
    });
    // It can change the state unless `next` is the last PSN and `acked` is 0.
    actions.AddFair(
        "wander", "device", fault_ == Fault::kWandersForEver && state.connected,
        [&] { state.acked = cq::ChooseSeq("to", 0, mask_ - state.next); });
  }

  void Observe() {
    waiting_.PendingIf(!state.last_psns.empty() ||
                       (fault_ == Fault::kWandersForEver && state.connected));
    if (state.last_psns.size() > state.unfinished) {
      const int before = state.last_psns.size();
      visible_.Check(cq::Peek([&] { return Poll(); }) < before,
                     "a poll would miss a finished message");
    }
    if (fault_ == Fault::kFatalAtWrap) {
      intact_.Check(state.next != mask_, "the last PSN is next");
    }
  }

  // With one packet left there is no part to acknowledge.
  void Reduce() { state.acked_part = state.acked_part && PacketsLeft() > 1; }

  State state;

 private:
  cq::Seq PacketsLeft() const {
    const int oldest = state.last_psns.size() - state.unfinished;
    return state.unfinished == 0 || oldest < 0
               ? 0
               : (state.last_psns[oldest] - state.acked) & mask_;
  }

  void Ack(cq::Seq packets) { state.acked = (state.acked + packets) & mask_; }

  void Post() {
    const cq::Seq length = cq::ChooseSeq("length", 0, max_length_);
    const cq::Seq packets = cq::Max(1, (length + (kMtu - 1)) / kMtu);
    Misbehave(packets);
    const cq::Seq last = state.next + packets - 1;
    state.last_psns.PushBack(fault_ == Fault::kUnmaskedLast ? last
                                                            : last & mask_);
    state.next = fault_ == Fault::kUnmaskedNext ? last + 1 : (last + 1) & mask_;
    ++state.unfinished;
    ++state.posts;
    static uint32_t calls = 0;
    if (fault_ == Fault::kHiddenState) {
      state.next = ++calls & mask_;
    }
  }

  void Misbehave(cq::Seq packets) const {
    if (fault_ == Fault::kEmptyChoice) {
      cq::ChooseSeq("part", packets, 2);
    }
    for (cq::Seq sent = 0; fault_ == Fault::kCountsPackets && sent < packets;) {
      sent = sent + 1;
    }
    if (fault_ == Fault::kHardQuestion) {
      intact_.Check(SubsetSum() != 450'000'007, "the sum is hit");
    }
  }

  // Of 30 numbers of 26 bits.
  static cq::Seq SubsetSum() {
    cq::Seq sum = 0;
    uint32_t weight = 1;
    for (int i = 0; i < 30; ++i) {
      weight = weight * 1'664'525 + 1'013'904'223;
      cq::Seq power = cq::ChooseSeq("taken", 0, 1);
      for (uint32_t bits = weight >> 6; bits != 0; bits >>= 1) {
        sum = (bits & 1) != 0 ? sum + power : sum;
        power = power + power;
      }
    }
    return sum;
  }

  bool Covered(cq::Seq last) const {
    if (fault_ == Fault::kPlainOrder) {
      return !(state.acked < last);
    }
    return fault_ == Fault::kUnmaskedDistance
               ? state.acked - last <= mask_ / 2
               : cq::SerialLessEqual(last, state.acked, mask_);
  }

  // Returns how many messages are left.
  int Poll() {
    while (!state.last_psns.empty() && Covered(state.last_psns.front())) {
      acked_first_.Check(state.last_psns.size() > state.unfinished,
                         "a message is retired before its acknowledgement");
      state.last_psns.PopFront();
    }
    return state.last_psns.size();
  }

  const int wrs_ = cq::Parameter("wrs", {.value = 2, .max = 4}, "Messages");
  const uint32_t mask_ =
      (1U << cq::Parameter("bits", {.value = 24, .min = 2, .max = 24},
                           "Width")) -
      1;
  const uint32_t max_length_ = cq::Parameter(
      "max_length", {.value = 1 << 20, .max = INT32_MAX}, "In bytes");
  const Fault fault_ = cq::Option("fault", Fault::kNone, kFaultNames, "Fault");

  const cq::Property acked_first_{"acked-first", {}};
  const cq::Property visible_{"visible", {}};
  const cq::Property intact_{"intact", {.kind = cq::PropertyKind::kFatal}};
  const cq::Property completes_{"completes",
                                {.kind = cq::PropertyKind::kLiveness}};
  const cq::Duty waiting_{completes_, "a message is never retired"};
};

}  // namespace

CQCHECK_MODEL(Window)

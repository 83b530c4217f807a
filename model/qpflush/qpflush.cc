// The send queues of several RC QPs on one CQ, with the state graph of
// bench/qpflush.m.
//
// Software posts requests to a ring. Hardware transmits them packet by packet,
// takes cumulative acknowledgements, and may fail the oldest one that has none.
// The poller retires requests by PSN. After an error, deferred work stops the
// hardware and only then lets software flush; the QP can then be reset.
//
// To match its peers' counts it keeps free-running indices and its own ghost
// fields. A model of a real driver should use cq::Ring and the contract.

#include <array>
#include <cstdint>

#include "core/kit.h"

namespace {

constexpr int kMaxQps = 4;
constexpr int kMaxDepth = 6;
constexpr int kMaxCqDepth = 15;

struct Sizes {
  int qps =
      cq::Parameter("q", {.value = 1, .min = 1, .max = kMaxQps}, "Queue pairs");
  int depth = cq::Parameter("d", {.value = 2, .min = 1, .max = kMaxDepth},
                            "Ring depth");
  int psns = cq::Parameter("m", {.value = 8, .min = 2, .max = 256},
                           "PSN modulus; below 4 * d, comparisons go wrong");
  int cq_depth = cq::Parameter("c", {.value = 2, .min = 1, .max = kMaxCqDepth},
                               "Completion queue depth");
};

// `value` modulo `modulus`, for a value below twice that.
uint8_t Wrap(int value, int modulus) {
  return static_cast<uint8_t>(value < modulus ? value : value - modulus);
}

struct Slot {
  uint8_t packets = 0;  // None when the slot is free.
  bool signaled = false;
  uint8_t last_psn = 0;
  bool acked = false;  // Ghost: the peer has acknowledged every packet.
  uint8_t id = 0;      // Ghost: its place in posting order.

  void Fields(cq::Fields& fields, const Sizes& sizes) const {
    fields.Add("packets", packets, 2);
    fields.Add("signaled", signaled);
    fields.Add("last_psn", last_psn, sizes.psns - 1);
    fields.Add("acked", acked);
    fields.Add("id", id, 2 * sizes.depth - 1);
  }
};

enum class Software : uint8_t { kReady, kErrorPending, kFlushing };
constexpr std::array kSoftwareNames = {"ready", "error_pending", "flushing"};

// Faulted hardware still reads the ring.
enum class Hardware : uint8_t { kRunning, kFaulted, kStopped };
constexpr std::array kHardwareNames = {"running", "faulted", "stopped"};

// Indices run modulo twice the depth.
struct Qp {
  Software software = Software::kReady;
  Hardware hardware = Hardware::kRunning;
  uint8_t producer = 0;
  uint8_t transmitting = 0;
  uint8_t unacked = 0;
  uint8_t consumer = 0;
  uint8_t post_psn = 0;
  uint8_t transmit_psn = 0;
  uint8_t next_id = 0;  // Ghost: the id that must complete next.
  std::array<Slot, kMaxDepth> ring{};

  void Fields(cq::Fields& fields, const Sizes& sizes) const {
    const int last_index = 2 * sizes.depth - 1;
    fields.Add("software", software, kSoftwareNames);
    fields.Add("hardware", hardware, kHardwareNames);
    fields.Add("producer", producer, last_index);
    fields.Add("transmitting", transmitting, last_index);
    fields.Add("unacked", unacked, last_index);
    fields.Add("consumer", consumer, last_index);
    fields.Add("post_psn", post_psn, sizes.psns - 1);
    fields.Add("transmit_psn", transmit_psn, sizes.psns - 1);
    fields.Add("next_id", next_id, last_index);
    fields.Add("ring", ring, sizes.depth, sizes);
  }
};

struct Cqe {
  bool failed = false;
  uint8_t qp = 0;
  uint8_t psn =
      0;  // The last acknowledged, or the first of the failed request.

  void Fields(cq::Fields& fields, const Sizes& sizes) const {
    fields.Add("failed", failed);
    fields.Add("qp", qp, sizes.qps - 1);
    fields.Add("psn", psn, sizes.psns - 1);
  }
};

struct State {
  cq::Ring<Cqe, kMaxCqDepth> cq;
  std::array<Qp, kMaxQps> qps{};
};

class QpFlush {
 public:
  QpFlush() {
    cq::Summary("Send queues that fail, flush and reset: a benchmark");
    cq::LeavesOut("Receives, fences and liveness");
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("cq", state.cq, sizes_.cq_depth, sizes_);
    fields.Add("qps", state.qps, sizes_.qps, sizes_);
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("qp", sizes_.qps, [&](int index) {
      Qp& qp = state.qps[index];
      const int outstanding = Distance(qp.consumer, qp.producer);
      const bool may_report = qp.hardware == Hardware::kRunning &&
                              state.cq.size() < sizes_.cq_depth &&
                              qp.unacked != qp.transmitting;
      const bool stopped = qp.hardware == Hardware::kStopped;
      const bool pending = qp.software == Software::kErrorPending;
      const bool flushing = qp.software == Software::kFlushing;

      actions.Add("post", "consumer", !flushing && outstanding < sizes_.depth,
                  [&] { Post(qp); });
      actions.Add("hw_transmit", "device",
                  !stopped && qp.transmitting != qp.producer,
                  [&] { Transmit(qp); });
      actions.Add("hw_ack", "device", may_report, [&] { Ack(index); });
      actions.Add("hw_fail", "device", may_report, [&] { Fail(index); });
      actions.Add("work_stop_hw", "work", pending && !stopped,
                  [&] { qp.hardware = Hardware::kStopped; });
      actions.Add("work_allow_flush", "work", pending && stopped,
                  [&] { qp.software = Software::kFlushing; });
      actions.Add("flush", "poller",
                  (flushing || (early_flush_ && pending)) && outstanding > 0,
                  [&] { Flush(qp); });
      actions.Add("reset", "consumer", flushing && outstanding == 0,
                  [&] { qp = {}; });
    });

    const bool covered = !state.cq.empty() && Covers(state.cq.front());
    const bool spent = !state.cq.empty() && !covered;
    actions.Add("poll_retire", "poller", covered, [&] { Retire(); });
    actions.Add("poll_done", "poller", spent && !state.cq.front().failed,
                [&] { state.cq.PopFront(); });
    actions.Add("poll_error", "poller", spent && state.cq.front().failed, [&] {
      Qp& qp = state.qps[state.cq.PopFront().qp];
      Complete(qp);
      qp.software = Software::kErrorPending;
    });
  }

  State state;

 private:
  uint8_t Advance(int index, int steps = 1) const {
    return Wrap(index + steps, 2 * sizes_.depth);
  }

  int Distance(int from, int to) const {
    return Advance(to, 2 * sizes_.depth - from);
  }

  uint8_t AddPsn(int psn, int packets) const {
    return Wrap(psn + packets, sizes_.psns);
  }

  Slot& SlotAt(Qp& qp, int index) const {
    return qp.ring[Wrap(index, sizes_.depth)];
  }

  void Post(Qp& qp) const {
    const bool signaled = cq::ChooseBool("signaled");
    const int packets = cq::Choose("packets", 1, 2);
    SlotAt(qp, qp.producer) = {.packets = static_cast<uint8_t>(packets),
                               .signaled = signaled,
                               .last_psn = AddPsn(qp.post_psn, packets - 1),
                               .id = qp.producer};
    qp.post_psn = AddPsn(qp.post_psn, packets);
    qp.producer = Advance(qp.producer);
  }

  void Transmit(Qp& qp) const {
    if (SlotAt(qp, qp.transmitting).last_psn == qp.transmit_psn) {
      qp.transmitting = Advance(qp.transmitting);
    }
    qp.transmit_psn = AddPsn(qp.transmit_psn, 1);
  }

  // One acknowledgement raises one CQE if any request it covers is signaled.
  void Ack(int index) {
    Qp& qp = state.qps[index];
    const int requests =
        cq::Choose("requests", 1, Distance(qp.unacked, qp.transmitting));
    bool signaled = false;
    uint8_t psn = 0;
    for (int i = 0; i < requests; ++i) {
      Slot& slot = SlotAt(qp, qp.unacked);
      slot.acked = true;
      signaled |= slot.signaled;
      psn = slot.last_psn;
      qp.unacked = Advance(qp.unacked);
    }
    if (signaled) {
      state.cq.PushBack({.qp = static_cast<uint8_t>(index), .psn = psn});
    }
  }

  void Fail(int index) {
    Qp& qp = state.qps[index];
    const Slot& slot = SlotAt(qp, qp.unacked);
    const int back = Wrap(sizes_.psns + 1 - slot.packets, sizes_.psns);
    state.cq.PushBack({.failed = true,
                       .qp = static_cast<uint8_t>(index),
                       .psn = AddPsn(slot.last_psn, back)});
    qp.hardware = Hardware::kFaulted;
  }

  // Whether the CQE reports success for the oldest request of its QP.
  bool Covers(const Cqe& cqe) {
    Qp& qp = state.qps[cqe.qp];
    const int good = AddPsn(cqe.psn, cqe.failed ? sizes_.psns - 1 : 0);
    return qp.consumer != qp.producer &&
           AddPsn(good, sizes_.psns - SlotAt(qp, qp.consumer).last_psn) <
               sizes_.psns / 2;
  }

  void Retire() {
    Qp& qp = state.qps[state.cq.front().qp];
    success_.Check(SlotAt(qp, qp.consumer).acked,
                   "a request succeeds before its acknowledgement");
    Complete(qp);
  }

  void Flush(Qp& qp) const {
    flush_.Check(qp.hardware == Hardware::kStopped,
                 "a request is flushed while the device still runs");
    Complete(qp);
  }

  void Complete(Qp& qp) const {
    Slot& slot = SlotAt(qp, qp.consumer);
    order_.Check(slot.packets != 0 && slot.id == qp.next_id,
                 "a request completes out of turn");
    slot = {};
    qp.consumer = Advance(qp.consumer);
    qp.next_id = Advance(qp.next_id);
  }

  const Sizes sizes_;
  const bool early_flush_ =
      cq::Parameter("early_flush", {.value = 0, .max = 1},
                    "1 plants a bug: flush once the error CQE is polled") != 0;
  const cq::Property success_{
      "no-success-before-ack",
      {.rule = "A request succeeds only after the peer has acknowledged it.",
       .situation = "a request succeeds"}};
  const cq::Property flush_{
      "no-flush-before-stop",
      {.rule = "A request is flushed only after the device has stopped.",
       .situation = "a request is flushed"}};
  const cq::Property order_{"in-order",
                            {.rule = "Requests complete in posting order.",
                             .situation = "a request completes"}};
};

}  // namespace

CQCHECK_MODEL(QpFlush)

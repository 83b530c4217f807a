// For tests: queues that post, acknowledge and poll, with one bug to choose.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>

#include "core/kit.h"

namespace {

enum class Bug : uint8_t {
  kNone,
  kFullRing,   // A ring of 512 is full, and has been all the way round.
  kTwoRules,   // One takes a single step to break, and the other takes four.
  kInvariant,  // False in one state, and true again in the next.
  kStuck,
  kSpin,
  // These are faults in the model itself. They come with the two rules.
  kCrash,
  kEndless,
  kExit,
  kBlock,
  kOutOfRange,
};
constexpr std::array kBugNames = {
    "none",  "full_ring", "two_rules", "invariant", "stuck",       "spin",
    "crash", "endless",   "exit",      "block",     "out_of_range"};

constexpr int kMaxQps = 3;
constexpr int kMaxSize = 9;
constexpr int kOddSize = 7;

struct Qp {
  cq::Ring<uint8_t> sq;  // Each request's size.
  uint16_t acked = 0;
  uint16_t polled = 0;  // Up to the depth.
  uint8_t retry = 0;
  bool stale = false;

  void Fields(cq::Fields& fields, int depth) const {
    fields.Add("sq", sq, depth, kMaxSize);
    fields.Add("acked", acked, depth);
    fields.Add("polled", polled, depth);
    fields.Add("retry", retry, 2);
    fields.Add("stale", stale);
  }
};

struct State {
  std::array<Qp, kMaxQps> qps{};
  cq::Seq psn;
};

class Planted {
 public:
  void Fields(cq::Fields& fields) const {
    fields.Add("qps", state.qps, qps_, depth_);
    fields.Add("psn", state.psn, psn_mask_);
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("qp", qps_, [&](int index) {
      Qp& qp = state.qps[index];
      const bool unacked = qp.acked < qp.sq.size();
      const bool odd = unacked && qp.sq[qp.acked] == kOddSize;
      actions.Add("post", "consumer", qp.sq.size() < depth_, [&] { Post(qp); });
      actions.AddFair("ack", "device", unacked && !(odd && bug_ == Bug::kStuck),
                      [&] { Ack(qp, odd); });
      actions.AddFair("poll", "poller", true, [&] { Poll(qp); });
      actions.Add("fault", "device", true, [&] { Fault(qp); });
      actions.Add("probe", "device", odd && bug_ >= Bug::kCrash,
                  [&] { Misbehave(qp); });
    });
    actions.Add("unplug", "device", false, [] {});
  }

  void Observe() {
    for (int index = 0; index < qps_; ++index) {
      const Qp& qp = state.qps[index];
      owed_.PendingIf(!qp.sq.empty());
      deep_.Check(bug_ != Bug::kInvariant || qp.acked != 1 ||
                      qp.sq.size() != 2 || qp.sq.back() != kOddSize,
                  "an odd request waits");
    }
  }

  State state;

 private:
  bool two_rules() const {
    return bug_ == Bug::kTwoRules || bug_ >= Bug::kCrash;
  }

  void Post(Qp& qp) {
    const int size = cq::Choose("size", 0, kMaxSize, {0, 2, kOddSize});
    qp.sq.PushBack(static_cast<uint8_t>(size));
    state.psn = (state.psn + size) & psn_mask_;
    deep_.Check(bug_ != Bug::kFullRing || qp.sq.size() < 512 || qp.polled < 512,
                "a full ring looks empty");
  }

  void Ack(Qp& qp, bool odd) const {
    if (odd && bug_ == Bug::kSpin) {
      qp.retry = (qp.retry + 1) % 3;
    } else {
      ++qp.acked;
    }
  }

  void Poll(Qp& qp) const {
    deep_.Check(!qp.stale, "a stale completion is polled");
    qp.stale = false;
    for (int room = cq::Choose("room", 1, 2); room > 0 && qp.acked > 0;
         --room) {
      qp.sq.PopFront();
      --qp.acked;
      qp.polled = static_cast<uint16_t>(std::min(qp.polled + 1, depth_));
    }
  }

  void Fault(Qp& qp) const {
    shallow_.Check(!two_rules() || !qp.sq.empty(), "an idle queue faults");
    qp = {.stale = two_rules() && qp.acked > 0 && qp.sq.front() >= kOddSize};
  }

  void Misbehave(Qp& qp) const {
    if (bug_ == Bug::kCrash) {
      std::raise(SIGSEGV);
    } else if (bug_ == Bug::kExit) {
      std::exit(0);
    } else if (bug_ == Bug::kOutOfRange) {
      qp.retry = 3;
    }
    while (bug_ == Bug::kBlock) {
      pause();
    }
    for (volatile bool endless = bug_ == Bug::kEndless; endless;) {
    }
  }

  const Bug bug_ = cq::Switch("bug", Bug::kNone, kBugNames, "What is wrong");
  const int qps_ = cq::Parameter(
      "qps", {.value = 1, .min = 1, .max = kMaxQps, .fuzz = kMaxQps}, "Queues");
  const int depth_ = cq::Parameter(
      "depth", {.value = 3, .min = 1, .max = cq::kRingCapacity, .fuzz = 512},
      "Ring depth");
  const uint32_t psn_mask_ =
      (1U << cq::Parameter("psn_bits", {.value = 0, .max = 24, .fuzz = 10},
                           "Width of a PSN")) -
      1;
  const cq::Property deep_{"deep", {.rule = "The deep rule holds."}};
  const cq::Property shallow_{"shallow", {.rule = "The shallow rule holds."}};
  const cq::Property unused_{"unused", {.rule = "Nothing exercises this."}};
  const cq::Property completes_{
      "completes",
      {.rule = "Each request completes.", .kind = cq::PropertyKind::kLiveness}};
  const cq::Duty owed_{completes_, "a request never completes"};
};

}  // namespace

CQCHECK_MODEL(Planted)

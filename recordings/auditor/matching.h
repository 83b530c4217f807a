// One way of matching a QP's completions to its requests, with the monitor's
// ledger for it. While no wr_id repeats there is only one.

#ifndef CQCHECK_RECORDINGS_AUDITOR_MATCHING_H_
#define CQCHECK_RECORDINGS_AUDITOR_MATCHING_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "properties/growable.h"
#include "properties/log_monitor.h"
#include "recordings/auditor/posts.h"
#include "recordings/auditor/work_limit.h"
#include "recordings/log/event.h"

namespace cq::recordings {

inline constexpr std::array kSides = {Side::kSend, Side::kRecv};

// A value for each of a QP's work queues.
template <typename T>
struct BySide {
  T& operator[](Side side) { return side == Side::kSend ? send : recv; }
  const T& operator[](Side side) const {
    return side == Side::kSend ? send : recv;
  }

  T send{};
  T recv{};
};

// The request that a completion is taken to be for.
struct Match {
  enum class How : uint8_t {
    kOpen,
    kShared,     // A receive from the SRQ.
    kOvertaken,  // It was taken to be over when a later one completed.
    kNone,
  };

  How how = How::kNone;
  Side side = Side::kSend;
  uint64_t number = 0;
};

// What the monitor objected to.
struct RuleViolation {
  Rule rule;
  const char* clause;
  Side side = Side::kSend;
  std::vector<uint64_t> missing;  // The requests skipped or overdue.
};

class Matching {
 public:
  struct Storage : GrowableStorage {
    template <typename T>
    using Table = std::array<T, 1>;

    // Counts the entries that are looked at.
    template <typename T>
    class Queue : public GrowableStorage::Queue<T> {
     public:
      T* begin() {
        work_done += this->size();
        return Base::begin();
      }
      const T* begin() const {
        work_done += this->size();
        return Base::begin();
      }
      T& operator[](int index) {
        ++work_done;
        return Base::operator[](index);
      }
      const T& operator[](int index) const {
        ++work_done;
        return Base::operator[](index);
      }

     private:
      using Base = GrowableStorage::Queue<T>;
    };
    using Stragglers = Queue<Number>;
  };

  struct Judge {
    static bool Supplies(EventKinds kinds) { return kinds == 0; }
    void Exercise(Rule rule) const {
      matching->exercised |= uint32_t{1} << static_cast<int>(rule);
    }
    void Check(Rule rule, bool holds, const char* clause, const char* /*tag*/,
               Where /*where*/) const {
      Exercise(rule);
      if (!holds) {
        matching->violations.push_back({rule, clause});
      }
    }
    template <typename... Parts>
    void Note(Parts... /*parts*/) const {}

    Matching* matching;
  };

  // The QP is number 0. Its send CQ is 0, and a receive CQ of its own is 1.
  LogMonitor<Storage, Judge> monitor() { return {ledger_, {this}}; }

  const QueueRecord<Storage>& queue(Side side) const {
    return ledger_.qps[0].queues[static_cast<int>(side)];
  }
  bool IsOpen(Side side, uint64_t number) const {
    return records::PlaceOf(queue(side), number) >= 0;
  }
  // The place of the first record with this number or a later one.
  int PlaceFrom(Side side, uint64_t number) const;
  bool in_error() const { return queue(Side::kSend).stopped != 0; }
  int size() const {
    return queue(Side::kSend).requests.size() +
           queue(Side::kRecv).requests.size();
  }

  // Appends the requests that could give this completion without skipping one
  // that is owed, oldest first.
  void AddFairMatches(Side side, const Posts& posts, const Event& completion,
                      std::vector<Match>& matches);
  // What else it could be, among this queue's requests.
  Match FallBack(Side side, const Posts& posts, const Event& completion) const;

  // Passes a completion to the monitor. `cq` is the monitor's number for the
  // CQ. Beyond `most_skipped`, the oldest requests that have been skipped are
  // forgotten. If `alone`, a bad status says nothing about later requests.
  void Complete(const Match& to, int cq, WcStatus status, bool alone,
                const Posts& posts, int most_skipped);

  uint64_t SharedTaken(uint64_t wr_id) const {
    const auto found = shared_taken.find(wr_id);
    return found == shared_taken.end() ? 0 : found->second;
  }

  // Forgets all but the newest `keep` of the requests for which `flag` is set,
  // and says how many went.
  uint64_t ForgetOldest(Side side, bool RequestRecord::* flag, int keep);
  void ForgetBefore(Side side, uint64_t number);

  // Replaces one queue with that of another QP's matching.
  void CopyQueue(Side side, const Matching& from);

  // Whether the two will judge alike from here on.
  bool SameAs(const Matching& other) const;

  // The results of the latest event.
  std::vector<RuleViolation> violations;
  Match match;

  uint32_t exercised = 0;  // A bit for each Rule.
  FlushReasons reasons;
  std::array<EventSummary, 2> first_flush;  // Its post and its completion.
  // How many of the peer's receives its sends are known to have filled, and the
  // completion that shows it.
  uint64_t delivered = 0;
  EventSummary delivery;
  // By wr_id, the SRQ's receives that it has used and other matchings have not.
  std::map<uint64_t, uint64_t> shared_taken;
  // Requests that were forgotten, to bound time and memory.
  BySide<uint64_t> lost_skipped;
  BySide<uint64_t> lost_leftovers;
  // Where the next silence starts. Requests before `judged` are reported or not
  // owed, unless overtaken; receives before `finished` are known to be filled.
  BySide<uint64_t> judged;
  uint64_t finished = 0;

 private:
  BasicLedger<Storage> ledger_;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_MATCHING_H_

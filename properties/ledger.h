// What the contract remembers. In a model this is part of the state, so it is
// kept small: a request is forgotten as soon as no rule can ask about it.
//
// Storage supplies the containers: see InlineStorage in contract.h and
// GrowableStorage in growable.h.

#ifndef CQCHECK_PROPERTIES_LEDGER_H_
#define CQCHECK_PROPERTIES_LEDGER_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "properties/events.h"

namespace cq {

// How large a ledger can get in one configuration.
struct LedgerBounds {
  int qps = 1;
  int cqs = 1;
  int requests = 0;   // Accepted by one work queue in a whole run.
  int window = 0;     // From a queue's oldest open request to its newest.
  int last_life = 0;  // RESETs and destroys of one QP.
  int resources = 0;  // References and credits that one QP holds at once.
};

// How far behind an open request another may close before the blanks between
// them are dropped; see records.h.
inline constexpr int kLongestStretch = 64;

enum class Fate : uint8_t { kRunning, kFinished, kFailed };
inline constexpr std::array kFateNames = {"running", "finished", "failed"};

// All clear once the request is closed.
struct RequestRecord {
  bool open = false;
  bool signaled = false;  // A receive always is.
  Fate fate = Fate::kRunning;
  uint8_t lane = 0;
  Lanes fenced_behind = 0;  // It waits for earlier requests in these lanes.
  bool retired = false;
  bool completed = false;
  WcStatus status = WcStatus::kSuccess;  // With which it was handed back.
  bool overtaken = false;                // A later request has completed.
  bool follows_error = false;  // An earlier request has completed in error.
  // Its bad status would come from an error that the QP has recovered from.
  bool error_is_over = false;
  bool before_drain = false;
  // It may still complete, but is not owed, usually because of a RESET.
  bool released = false;
  // The post failed, and yet the device has the request.
  bool refused = false;

  bool handed_back() const { return retired || completed; }
  bool operator==(const RequestRecord&) const = default;

  template <typename Visitor>
  void Fields(Visitor& fields) const {
    fields.Add("open", open);
    fields.Add("signaled", signaled);
    fields.Add("fate", fate, kFateNames);
    fields.Add("lane", lane, 1);
    fields.Add("fenced_behind", fenced_behind, kAllLanes);
    fields.Add("retired", retired);
    fields.Add("completed", completed);
    fields.Add("status", status, kWcStatusNames);
    fields.Add("overtaken", overtaken);
    fields.Add("follows_error", follows_error);
    fields.Add("error_is_over", error_is_over);
    fields.Add("before_drain", before_drain);
    fields.Add("released", released);
    fields.Add("refused", refused);
  }
};

template <typename Storage>
struct QueueRecord {
  // The number of the first record after the stragglers.
  typename Storage::Number first = 0;
  typename Storage::Id cq = 0;
  Lanes stopped = 0;
  bool in_error = false;        // A completion has had a bad status.
  bool error_reported = false;  // A request was retired with its own error.
  bool draining = false;
  // A request was handed back too early. That has been reported, so whatever
  // the device still does with such requests is no second cause.
  bool handed_back_early = false;
  typename Storage::template Queue<RequestRecord>
      requests;  // The first is open.
  // The numbers of the first few records, which no longer run in sequence.
  typename Storage::Stragglers stragglers;

  template <typename Visitor>
  void Fields(Visitor& fields, const LedgerBounds& bounds) const {
    fields.Add("first", first, bounds.requests);
    fields.Add("cq", cq, bounds.cqs - 1);
    fields.Add("stopped", stopped, kAllLanes);
    fields.Add("in_error", in_error);
    fields.Add("error_reported", error_reported);
    fields.Add("draining", draining);
    fields.Add("handed_back_early", handed_back_early);
    fields.Add("requests", requests, bounds.window);
    fields.Add("stragglers", stragglers,
               bounds.window > kLongestStretch
                   ? std::min(bounds.window, Storage::kMaxStragglers)
                   : 0,
               bounds.requests);
  }
};

// The modify that is under way. A fault during a move to RTS may have come
// after the device made the move, and so outlasts it.
enum class Modifying : uint8_t { kNone, kToRts, kToRtsFaulted, kOther };
inline constexpr std::array kModifyingNames = {"none", "to_rts",
                                               "to_rts_faulted", "other"};

template <typename Storage>
struct QpRecord {
  // How many RESETs and destroys have returned.
  typename Storage::Number life = 0;
  typename Storage::Number resources = 0;
  // These two are since the consumer last brought the QP to RTS.
  bool faulted = false;
  bool err_requested = false;
  Modifying modify = Modifying::kNone;
  bool destroying = false;
  bool terminal = false;
  bool dead = false;  // Its device has died, for good.
  std::array<QueueRecord<Storage>, 2> queues;

  template <typename Visitor>
  void Fields(Visitor& fields, const LedgerBounds& bounds) const {
    fields.Add("life", life, bounds.last_life);
    fields.Add("resources", resources, bounds.resources);
    fields.Add("faulted", faulted);
    fields.Add("err_requested", err_requested);
    fields.Add("modify", modify, kModifyingNames);
    fields.Add("destroying", destroying);
    fields.Add("terminal", terminal);
    fields.Add("dead", dead);
    fields.Add("queues", queues, 2, bounds);
  }
};

struct CqRecord {
  bool asleep = false;

  template <typename Visitor>
  void Fields(Visitor& fields) const {
    fields.Add("asleep", asleep);
  }
};

template <typename Storage>
struct BasicLedger {
  typename Storage::template Table<QpRecord<Storage>> qps{};
  typename Storage::template Table<CqRecord> cqs{};

  template <typename Visitor>
  void Fields(Visitor& fields, const LedgerBounds& bounds) const {
    fields.Add("qps", qps, bounds.qps, bounds);
    fields.Add("cqs", cqs, bounds.cqs);
  }
};

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_LEDGER_H_

// What the contract remembers. In a model this is part of the state, so it is
// kept small: a request is forgotten as soon as no rule can ask about it.
//
// Storage supplies the containers: see InlineStorage in contract.h and
// GrowableStorage in growable.h.

#ifndef CQCHECK_PROPERTIES_LEDGER_H_
#define CQCHECK_PROPERTIES_LEDGER_H_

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
  bool overtaken = false;      // A later request has completed.
  bool follows_error = false;  // An earlier request has completed in error.
  bool before_drain = false;
  bool previous_life = false;  // It may still complete, but is not owed.

  template <typename Visitor>
  void Fields(Visitor& fields) const {
    fields.Add("open", open);
    fields.Add("signaled", signaled);
    fields.Add("fate", fate, kFateNames);
    fields.Add("lane", lane, 1);
    fields.Add("fenced_behind", fenced_behind, kAllLanes);
    fields.Add("retired", retired);
    fields.Add("completed", completed);
    fields.Add("overtaken", overtaken);
    fields.Add("follows_error", follows_error);
    fields.Add("before_drain", before_drain);
    fields.Add("previous_life", previous_life);
  }
};

template <typename Storage>
struct QueueRecord {
  // The number of requests[0], which is open.
  typename Storage::Number first = 0;
  typename Storage::Id cq = 0;
  Lanes stopped = 0;
  bool in_error = false;        // A completion has had a bad status.
  bool error_reported = false;  // A request was retired with its own error.
  bool draining = false;
  typename Storage::template Queue<RequestRecord> requests;

  template <typename Visitor>
  void Fields(Visitor& fields, const LedgerBounds& bounds) const {
    fields.Add("first", first, bounds.requests);
    fields.Add("cq", cq, bounds.cqs - 1);
    fields.Add("stopped", stopped, kAllLanes);
    fields.Add("in_error", in_error);
    fields.Add("error_reported", error_reported);
    fields.Add("draining", draining);
    fields.Add("requests", requests, bounds.window);
  }
};

template <typename Storage>
struct QpRecord {
  // How many RESETs and destroys have returned.
  typename Storage::Number life = 0;
  typename Storage::Number resources = 0;
  // These two are since the consumer last brought the QP to RTS.
  bool faulted = false;
  bool err_requested = false;
  bool modifying = false;
  bool destroying = false;
  bool terminal = false;
  std::array<QueueRecord<Storage>, 2> queues;

  template <typename Visitor>
  void Fields(Visitor& fields, const LedgerBounds& bounds) const {
    fields.Add("life", life, bounds.last_life);
    fields.Add("resources", resources, bounds.resources);
    fields.Add("faulted", faulted);
    fields.Add("err_requested", err_requested);
    fields.Add("modifying", modifying);
    fields.Add("destroying", destroying);
    fields.Add("terminal", terminal);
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

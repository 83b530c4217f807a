// One line of a recording, as plain data. docs/recordings.md has the format.

#ifndef CQCHECK_RECORDINGS_LOG_EVENT_H_
#define CQCHECK_RECORDINGS_LOG_EVENT_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "properties/events.h"

namespace cq::recordings {

// The key of a `meta` line that holds the format's version.
inline constexpr char kFormatKey[] = "cqcheck-recording";
inline constexpr int kFormatVersion = 1;

// The log's number for a QP, a CQ or an SRQ.
using Id = uint64_t;

enum class Kind : uint8_t {
  kCompletion,
  kPostSend,
  kPostRecv,
  kPostSrqRecv,
  kCreateQp,
  kModifyQp,
  kQueryQp,
  kDestroyQp,
  kStopping,
  kAsync,
  kCmEvent,
  kQuiesce,
  kIdle,
  kEmpty,
  kUnrecorded,
  kMeta,
  kEnd,
  kOther,
};

// As `ev` spells each Kind.
inline constexpr std::array<std::string_view, 17> kKindNames = {
    "wc",        "post_send", "post_recv",  "post_srq_recv", "create_qp",
    "modify_qp", "query_qp",  "destroy_qp", "stopping",      "async",
    "cm_event",  "quiesce",   "idle",       "empty",         "unrecorded",
    "meta",      "end"};

enum class ServiceType : uint8_t {
  kReliable,    // RC.
  kUnreliable,  // A send's error may stop the send queue alone.
  kUnordered,   // Such as SRD, or any that we do not know.
};

enum class State : uint8_t {
  kReset,
  kInit,
  kRtr,
  kRts,
  kSqd,
  kSqe,
  kErr,
  kUnknown
};

// What an asynchronous or CM event means for the contract.
enum class AsyncEffect : uint8_t {
  kHarmless,
  kTrouble,
  kQpInError,
  kCqOverrun
};

// Whether a send uses up one of the peer's receives.
enum class ReceiveUse : uint8_t { kNothing, kReceive, kUnknown };

// What an excerpt shows of an event.
struct EventSummary {
  uint64_t line = 0;
  Id qp = 0;
  uint64_t wr_id = 0;
  const char* word = "";  // Its opcode, status, state or type; static text.
  Kind kind = Kind::kOther;
  bool signaled = false;
  bool failed = false;  // `ret` is not zero.
};

// Only the members that suit its kind are set.
struct Event : EventSummary {
  bool has_qp = false;
  std::optional<Id> cq;
  std::optional<Id> srq;

  WcStatus status = WcStatus::kSuccess;
  std::optional<Side> side;  // By a successful completion's opcode.
  ReceiveUse receive_use = ReceiveUse::kUnknown;
  AsyncEffect effect = AsyncEffect::kTrouble;

  ServiceType transport = ServiceType::kReliable;
  Id send_cq = 0;
  Id recv_cq = 0;
  bool signals_all = false;
  std::optional<uint64_t> qp_num;  // The device's, which may be reused.

  State state = State::kUnknown;
  bool via_cm = false;
  std::optional<Id> peer;
  std::optional<uint64_t> timeout;
  std::optional<uint64_t> retries;
  std::optional<uint64_t> rnr_retries;

  uint64_t idle_ms = 0;
  bool versioned = false;
  // These last until the next line is read.
  std::string_view driver;
  std::string_view kernel;
  std::string_view what;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_LOG_EVENT_H_

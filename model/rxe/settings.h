// The bounds of a run, and the switches that tell rxe's revisions apart. The
// defaults for `check` shrink each of the driver's limits until a few packets
// reach it; those for `fuzz` are the driver's own.

#ifndef CQCHECK_MODEL_RXE_SETTINGS_H_
#define CQCHECK_MODEL_RXE_SETTINGS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kit.h"

namespace rxe {

inline constexpr int kMaxRing = cq::Capacity(6, 512);
inline constexpr int kMaxSkbs = cq::Capacity(4, 128);
inline constexpr int kMaxLink = cq::Capacity(6, 512);
inline constexpr int kMaxCount = cq::Capacity(255, 1 << 24);
inline constexpr int kMaxPackets = 1 << 20;
// As a retry count, this means for ever.
inline constexpr int kUnlimitedRetries = 7;

struct Sizes {
  int wrs = cq::Parameter(
      "wrs", {.value = 3, .max = kMaxCount, .fuzz = 4096, .prove = 2},
      "Requests that the application may post");
  int ring = cq::Parameter("ring",
                           {.value = 4, .min = 1, .max = kMaxRing, .fuzz = 256},
                           "Slots in the send queue");
  int max_write = cq::Parameter(
      "max_write", {.value = 4, .min = 1, .max = kMaxPackets, .fuzz = 160},
      "Packets in the longest WRITE");
  int max_read =
      cq::Parameter("max_read", {.value = 2, .max = kMaxPackets, .fuzz = 160},
                    "Packets in the longest READ; 0 for no READs");
  int losses =
      cq::Parameter("losses", {.value = 1, .max = kMaxCount, .fuzz = 16},
                    "Packets that may be lost, early timeouts included");

  int window =
      cq::Parameter("window", {.value = 2, .max = 1024, .fuzz = 128},
                    "RXE_MAX_UNACKED_PSNS: the requester pauses beyond it");
  int skb_high = cq::Parameter(
      "skb_high", {.value = 1, .max = kMaxSkbs - 1, .fuzz = 64},
      "RXE_INFLIGHT_SKBS_PER_QP_HIGH: the requester pauses above it");
  int skb_low = cq::Parameter(
      "skb_low", {.value = 1, .min = 1, .max = kMaxSkbs, .fuzz = 16},
      "RXE_INFLIGHT_SKBS_PER_QP_LOW: the requester is woken below it");
  int max_rd_atomic = cq::Parameter(
      "max_rd_atomic", {.value = 1, .min = 1, .max = 128, .fuzz = 4},
      "READs that may be outstanding");
  int retries = cq::Parameter("retries",
                              {.value = 1, .max = kUnlimitedRetries, .fuzz = 6},
                              "retry_cnt and rnr_retry; 7 is unlimited");
  int ack_interval = cq::Parameter(
      "ack_interval", {.value = 2, .min = 1, .max = 255, .fuzz = 66},
      "Within a message, one packet in this many asks for an ACK");
  int link = cq::Parameter(
      "link", {.value = 6, .min = 1, .max = kMaxLink, .fuzz = 512},
      "Packets that a link or resp_pkts holds before its sender waits");

  int psn_bits = cq::Parameter(
      "psn_bits", {.value = 5, .min = 2, .max = 24, .fuzz = 24, .prove = 24},
      "Width of a PSN");
  int start_psns = cq::Parameter(
      "start_psns", {.value = 1, .min = 1, .max = 1 << 24, .fuzz = 1024},
      "Starting PSNs that a search tries, counting down from the wrap");
  uint32_t psn_mask = (uint32_t{1} << psn_bits) - 1;

  bool bad_requests =
      cq::Feature("bad_requests", true,
                  "Requests with a bad opcode, a bad lkey or a bad rkey");
  bool modify_to_err = cq::Feature("modify_to_err", true,
                                   "The application may move the QP to ERR");
  bool post_in_err = cq::Feature("post_in_err", true,
                                 "The application may post to a QP in ERR");
  bool fences =
      cq::Feature("fences", false, "Fenced, unsignaled and local requests");
  bool rnr = cq::Feature("rnr", false,
                         "SENDs, for which the peer may have no receive ready");
  int rnr_naks =
      cq::Parameter("rnr_naks", {.value = 1, .max = kMaxCount, .fuzz = 16},
                    "With rnr, how often the peer may be not ready");

  int longest() const { return std::max(max_write, max_read); }

  void RequireConsistent() const {
    cq::Require(start_psns - 1 <= static_cast<int>(psn_mask),
                "start_psns is more than the number of PSNs, 2^psn_bits");
    // A stale response may be a window and a READ behind the head, whose last
    // PSN is a message ahead.
    cq::Require(window + max_read + longest() <= static_cast<int>(psn_mask / 2),
                "psn_bits is too small: half of the PSNs must exceed window + "
                "max_read + the longest message");
  }

  // Arithmetic on PSNs, and the two signs of the driver's psn_compare().
  cq::Seq Wrap(cq::Seq psn) const { return psn & psn_mask; }
  bool Before(cq::Seq a, cq::Seq b) const {
    return !cq::SerialLessEqual(b, a, psn_mask);
  }
  bool After(cq::Seq a, cq::Seq b) const {
    return Wrap(a - b) != 0 && !Before(a, b);
  }
};

// What the requester's error path stops before the completer has run.
enum class ErrorStops : uint8_t { kNothing, kRequester, kQp };
inline constexpr std::array kErrorStopsNames = {"nothing", "requester", "qp"};

struct Switches {
  bool bad_opcode_is_error = cq::Switch(
      "bad_opcode_is_error", false,
      "A bad opcode takes the requester's error path (2f917af77701)");
  bool pauses_are_errors =
      cq::Switch("pauses_are_errors", false,
                 "So do the window, skb and read-depth pauses");
  bool advance_on_error =
      cq::Switch("advance_on_error", false,
                 "The error path advances req.wqe_index (dea4266f7bf2)");
  ErrorStops error_stops = cq::Switch(
      "error_stops", ErrorStops::kNothing, kErrorStopsNames,
      "What the error path stops at once (62494ec7fbca for the requester)");
  bool stopped_requester_hands_over = cq::Switch(
      "stopped_requester_hands_over", false,
      "A stopped requester passes new WQEs to the completer (ae720bdb703b)");
  bool local_ops_always_wake = cq::Switch(
      "local_ops_always_wake", false,
      "An unsignaled local operation wakes the completer too (7cb33d1bc1ac)");
  bool rewind_waits_for_rnr = cq::Switch(
      "rewind_waits_for_rnr", false,
      "After an RNR NAK, the rewind waits for the RNR timer (445fd4f4fb76)");
  bool fence_counts_reads = cq::Switch(
      "fence_counts_reads", false,
      "A fence waits for READ credits, and LOCAL_INV for every earlier WQE");
  bool one_task = cq::Switch(
      "one_task", false,
      "One work item runs the requester, then the completer (67f57892f9b2)");
};

inline void DeclareVariants() {
  cq::Variant("before-patch", {},
              "Early 2022: a bad opcode sets a status and nothing else");
  cq::Variant(
      "rejected-v3",
      {"before-patch", "bad_opcode_is_error=true pauses_are_errors=true"},
      "The v3 patch: a bad opcode and three pauses all become errors");
  cq::Variant("merged-fix", {"before-patch", "bad_opcode_is_error=true"},
              "Linux 5.19: only the bad opcode becomes an error");
  cq::Variant("advance-on-error", {"merged-fix", "advance_on_error=true"},
              "The requester moves past a failed WQE, and keeps running");
  cq::Variant("linux-6.0",
              {"advance-on-error",
               "error_stops=requester stopped_requester_hands_over=true "
               "local_ops_always_wake=true rewind_waits_for_rnr=true "
               "fence_counts_reads=true"},
              "An error stops the requester; the completer reports in order");
  cq::Variant("linux-6.12", {"linux-6.0", "error_stops=qp one_task=true"},
              "An error moves the whole QP to ERR at once; one work item");
}

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_SETTINGS_H_

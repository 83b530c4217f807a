// What the driver and the device share: work queue entries and CQEs.

#ifndef CQCHECK_MODEL_MANA_HARDWARE_H_
#define CQCHECK_MODEL_MANA_HARDWARE_H_

#include <array>
#include <cstdint>
#include <string>

#include "core/kit.h"
#include "model/mana/config.h"

namespace mana {

// The five rings of an RC QP. The first letter is the ring's direction and the
// rest its role, so RREQ is where a READ's responses land, and RRESP holds the
// consumer's receives. UD and GSI have only SREQ and RRESP.
enum class HwQueue : uint8_t { kSreq, kRreq, kMmq, kRresp, kSresp };
inline constexpr std::array kHwQueueNames = {"SREQ", "RREQ", "MMQ", "RRESP",
                                             "SRESP"};

enum class CqeType : uint8_t {
  kNoQp,        // Its queue id matches no QP.
  kUdSend,      // `sequence` is the ring offset of a send that succeeded.
  kRecv,        // `sequence` is the ring offset of a receive.
  kArmedCmpl,   // Every packet up to the PSN `sequence` is acknowledged.
  kLwr,         // Every memory WR up to the FSN `sequence` is done.
  kError,       // `sequence` is a PSN or the FSN of the WR that failed.
  kErrorFlush,  // ERROR with the code for "not empty on disable": a flush.
};
inline constexpr std::array kCqeTypeNames = {
    "no_qp", "UD_SEND", "RECV", "ARMED_CMPL", "LWR", "ERROR", "ERROR_FLUSH"};

struct Cqe {
  cq::Seq sequence;
  CqeType type = CqeType::kNoQp;
  HwQueue queue = HwQueue::kSreq;
  // With `queue`, these two make up the queue id.
  uint8_t qp = 0;
  uint8_t generation = 0;
  cq::Count life = 0;  // For the contract; the driver decides nothing by it.

  void Fields(cq::Fields& fields, const Config& config) const {
    fields.Add("sequence", sequence, config.psn_mask());
    fields.Add("type", type, kCqeTypeNames);
    fields.Add("queue", queue, kHwQueueNames);
    fields.Add("qp", qp, config.verbs.qps - 1);
    fields.Add("generation", generation, config.verbs.destroy ? 1 : 0);
    fields.Add("life", life, config.verbs.last_life());
  }
};

inline bool IsError(const Cqe& cqe) {
  return cqe.type == CqeType::kError || cqe.type == CqeType::kErrorFlush;
}

inline bool IsResponders(const Cqe& cqe) {
  return cqe.queue == HwQueue::kRresp || cqe.queue == HwQueue::kSresp;
}

struct SendWqe {
  cq::Seq sequence;  // Its last PSN, its FSN, or for a datagram its offset.
  cq::Count wr_id = 0;
  bool read = false;
  bool fenced = false;
  bool wants_cqe = false;  // An RC SEND, WRITE or READ never has one.
  uint8_t partial_acks_left = 0;

  void Fields(cq::Fields& fields, const Config& config, bool mmq) const {
    fields.Add("sequence", sequence, config.psn_mask());
    fields.Add("wr_id", wr_id, config.verbs.requests());
    fields.Add("read", read);
    fields.Add("fenced", fenced);
    fields.Add("wants_cqe", wants_cqe);
    fields.Add("partial_acks_left", partial_acks_left,
               mmq ? 0 : config.partial_acks);
  }
};

// Both the device's entry and the driver's shadow of it.
struct RecvWqe {
  cq::Seq offset;
  cq::Count wr_id = 0;

  void Fields(cq::Fields& fields, const Config& config) const {
    fields.Add("offset", offset, config.psn_mask());
    fields.Add("wr_id", wr_id, config.verbs.requests());
  }
};

inline void AppendText(std::string& text, const Cqe& cqe) {
  text += kCqeTypeNames[static_cast<int>(cqe.type)];
  if (IsError(cqe)) {
    text += std::string(" on ") + kHwQueueNames[static_cast<int>(cqe.queue)];
  }
  if (cqe.type != CqeType::kNoQp) {
    text += " ";
    AppendText(text, cqe.sequence);
  }
}

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_HARDWARE_H_

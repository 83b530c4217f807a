// What the application asks for, and what crosses the network. The wr_id in a
// packet is not on the real wire: only Truth reads it.

#ifndef CQCHECK_MODEL_RXE_PACKETS_H_
#define CQCHECK_MODEL_RXE_PACKETS_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/rxe/settings.h"

namespace rxe {

// The last three are one-packet WRITEs with something wrong.
enum class Opcode : uint8_t {
  kWrite,
  kRead,
  kSend,
  kRegMr,
  kLocalInv,
  kBadOpcode,
  kBadLkey,
  kBadRkey,
};
inline constexpr std::array kOpcodeNames = {
    "WRITE",     "READ",       "SEND",     "REG_MR",
    "LOCAL_INV", "BAD_OPCODE", "BAD_LKEY", "BAD_RKEY"};

inline const char* NameOf(Opcode opcode) {
  return kOpcodeNames[static_cast<int>(opcode)];
}

inline bool IsLocal(Opcode opcode) {
  return opcode == Opcode::kRegMr || opcode == Opcode::kLocalInv;
}

struct Packet {
  cq::Seq psn;
  cq::Seq psns;  // That it takes: one, or for a READ one for each response.
  Opcode opcode = Opcode::kWrite;
  bool last = false;  // Of its message.
  bool ack_req = false;
  cq::Count wr_id = 0;

  void Fields(cq::Fields& fields, const Sizes& sizes) const {
    fields.Add("psn", psn, sizes.psn_mask);
    fields.Add("psns", psns, std::max(1, sizes.max_read));
    fields.Add("opcode", opcode, kOpcodeNames);
    fields.Add("last", last);
    fields.Add("ack_req", ack_req);
    fields.Add("wr_id", wr_id, sizes.wrs);
  }
};

enum class Syndrome : uint8_t {
  kAck,
  kReadData,
  kSequenceNak,
  kRnrNak,
  kAccessNak
};
inline constexpr std::array kSyndromeNames = {"ACK", "READ_RESPONSE", "SEQ_NAK",
                                              "RNR_NAK", "ACCESS_NAK"};

inline const char* NameOf(Syndrome syndrome) {
  return kSyndromeNames[static_cast<int>(syndrome)];
}

struct Response {
  cq::Seq psn;
  cq::Seq more;  // Responses to the same READ that follow this one.
  Syndrome syndrome = Syndrome::kAck;
  cq::Count wr_id = 0;  // Of the request that an access NAK refuses.

  void Fields(cq::Fields& fields, const Sizes& sizes) const {
    fields.Add("psn", psn, sizes.psn_mask);
    fields.Add("more", more, std::max(0, sizes.max_read - 1));
    fields.Add("syndrome", syndrome, kSyndromeNames);
    fields.Add("wr_id", wr_id, sizes.wrs);
  }
};

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_PACKETS_H_

// The names that a recording uses for verbs' enumerations, and what each means
// to the contract. `code` is libibverbs' number, which is part of its ABI, or
// kNoCode for a name that only the kernel or another tool writes.

#ifndef CQCHECK_RECORDINGS_LOG_WORDS_H_
#define CQCHECK_RECORDINGS_LOG_WORDS_H_

#include <array>
#include <string_view>

#include "recordings/log/event.h"

namespace cq::recordings {

inline constexpr int kNoCode = -1;

template <typename Meaning>
struct NamedCode {
  std::string_view name;  // A literal, so it ends in a zero.
  int code;
  Meaning meaning;
};

inline constexpr auto kStatuses = std::to_array<NamedCode<WcStatus>>({
    {"SUCCESS", 0, WcStatus::kSuccess},
    {"WR_FLUSH_ERR", 5, WcStatus::kFlush},
    {"FLUSH_ERR", kNoCode, WcStatus::kFlush},
    {"LOC_LEN_ERR", 1, WcStatus::kError},
    {"LOC_QP_OP_ERR", 2, WcStatus::kError},
    {"LOC_EEC_OP_ERR", 3, WcStatus::kError},
    {"LOC_PROT_ERR", 4, WcStatus::kError},
    {"MW_BIND_ERR", 6, WcStatus::kError},
    {"BAD_RESP_ERR", 7, WcStatus::kError},
    {"LOC_ACCESS_ERR", 8, WcStatus::kError},
    {"REM_INV_REQ_ERR", 9, WcStatus::kError},
    {"REM_ACCESS_ERR", 10, WcStatus::kError},
    {"REM_OP_ERR", 11, WcStatus::kError},
    {"RETRY_EXC_ERR", 12, WcStatus::kError},
    {"RNR_RETRY_EXC_ERR", 13, WcStatus::kError},
    {"LOC_RDD_VIOL_ERR", 14, WcStatus::kError},
    {"REM_INV_RD_REQ_ERR", 15, WcStatus::kError},
    {"REM_ABORT_ERR", 16, WcStatus::kError},
    {"INV_EECN_ERR", 17, WcStatus::kError},
    {"INV_EEC_STATE_ERR", 18, WcStatus::kError},
    {"FATAL_ERR", 19, WcStatus::kError},
    {"RESP_TIMEOUT_ERR", 20, WcStatus::kError},
    {"GENERAL_ERR", 21, WcStatus::kError},
    {"TM_ERR", 22, WcStatus::kError},
    {"TM_RNDV_INCOMPLETE", 23, WcStatus::kError},
});

inline constexpr auto kCompletionOpcodes = std::to_array<NamedCode<Side>>({
    {"SEND", 0, Side::kSend},
    {"RECV", 128, Side::kRecv},
    {"RDMA_WRITE", 1, Side::kSend},
    {"RDMA_READ", 2, Side::kSend},
    {"RECV_RDMA_WITH_IMM", 129, Side::kRecv},
    {"COMP_SWAP", 3, Side::kSend},
    {"FETCH_ADD", 4, Side::kSend},
    {"BIND_MW", 5, Side::kSend},
    {"LOCAL_INV", 6, Side::kSend},
    {"TSO", 7, Side::kSend},
    {"ATOMIC_WRITE", 9, Side::kSend},
    {"REG_MR", kNoCode, Side::kSend},
});

// mlx5's own requests, to which libibverbs gives no number.
inline constexpr int kMkeyCode = 256;
inline constexpr int kMemcpyCode = 257;

inline constexpr auto kSendOpcodes = std::to_array<NamedCode<ReceiveUse>>({
    {"SEND", 2, ReceiveUse::kReceive},
    {"RDMA_WRITE", 0, ReceiveUse::kNothing},
    {"RDMA_READ", 4, ReceiveUse::kNothing},
    {"RDMA_WRITE_WITH_IMM", 1, ReceiveUse::kReceive},
    {"SEND_WITH_IMM", 3, ReceiveUse::kReceive},
    {"ATOMIC_CMP_AND_SWP", 5, ReceiveUse::kNothing},
    {"ATOMIC_FETCH_AND_ADD", 6, ReceiveUse::kNothing},
    {"LOCAL_INV", 7, ReceiveUse::kNothing},
    {"BIND_MW", 8, ReceiveUse::kNothing},
    {"SEND_WITH_INV", 9, ReceiveUse::kReceive},
    {"TSO", 10, ReceiveUse::kReceive},
    {"ATOMIC_WRITE", 15, ReceiveUse::kNothing},
    {"REG_MR", kNoCode, ReceiveUse::kNothing},
    {"MKEY", kMkeyCode, ReceiveUse::kNothing},
    {"MEMCPY", kMemcpyCode, ReceiveUse::kNothing},
});

inline constexpr auto kStates = std::to_array<NamedCode<State>>({
    {"RESET", 0, State::kReset},
    {"INIT", 1, State::kInit},
    {"RTR", 2, State::kRtr},
    {"RTS", 3, State::kRts},
    {"SQD", 4, State::kSqd},
    {"SQE", 5, State::kSqe},
    {"ERR", 6, State::kErr},
    {"UNKNOWN", 7, State::kUnknown},
});

inline constexpr auto kTransports = std::to_array<NamedCode<ServiceType>>({
    {"RC", 2, ServiceType::kReliable},
    {"UC", 3, ServiceType::kUnreliable},
    {"UD", 4, ServiceType::kUnreliable},
    {"RAW_PACKET", 8, ServiceType::kUnreliable},
    {"XRC_SEND", 9, ServiceType::kReliable},
    {"XRC_RECV", 10, ServiceType::kUnordered},
    {"DRIVER", 255, ServiceType::kUnordered},
    {"SRD", kNoCode, ServiceType::kUnordered},
    {"GSI", kNoCode, ServiceType::kUnreliable},
});

// Any other event may be why a QP failed.
inline constexpr auto kAsyncEvents = std::to_array<NamedCode<AsyncEffect>>({
    {"CQ_ERR", 0, AsyncEffect::kCqOverrun},
    {"QP_FATAL", 1, AsyncEffect::kQpInError},
    // After these two, siw still reports RTS.
    {"QP_REQ_ERR", 2, AsyncEffect::kTrouble},
    {"QP_ACCESS_ERR", 3, AsyncEffect::kTrouble},
    {"COMM_EST", 4, AsyncEffect::kHarmless},
    {"SQ_DRAINED", 5, AsyncEffect::kHarmless},
    {"PATH_MIG", 6, AsyncEffect::kHarmless},
    {"PATH_MIG_ERR", 7, AsyncEffect::kTrouble},
    {"DEVICE_FATAL", 8, AsyncEffect::kTrouble},
    {"PORT_ACTIVE", 9, AsyncEffect::kHarmless},
    {"PORT_ERR", 10, AsyncEffect::kTrouble},
    {"LID_CHANGE", 11, AsyncEffect::kTrouble},
    {"PKEY_CHANGE", 12, AsyncEffect::kTrouble},
    {"SM_CHANGE", 13, AsyncEffect::kHarmless},
    {"SRQ_ERR", 14, AsyncEffect::kTrouble},
    {"SRQ_LIMIT_REACHED", 15, AsyncEffect::kHarmless},
    {"QP_LAST_WQE_REACHED", 16, AsyncEffect::kHarmless},
    {"CLIENT_REREGISTER", 17, AsyncEffect::kHarmless},
    {"GID_CHANGE", 18, AsyncEffect::kTrouble},
    {"WQ_FATAL", 19, AsyncEffect::kTrouble},
    {"ADDR_RESOLVED", kNoCode, AsyncEffect::kHarmless},
    {"ROUTE_RESOLVED", kNoCode, AsyncEffect::kHarmless},
    {"CONNECT_REQUEST", kNoCode, AsyncEffect::kHarmless},
    {"CONNECT_RESPONSE", kNoCode, AsyncEffect::kHarmless},
    {"ESTABLISHED", kNoCode, AsyncEffect::kHarmless},
});

// Null if there is none.
template <typename Meaning, size_t kCount>
const NamedCode<Meaning>* WordFor(
    const std::array<NamedCode<Meaning>, kCount>& words, int64_t code) {
  for (const NamedCode<Meaning>& word : words) {
    if (word.code == code && code != kNoCode) {
      return &word;
    }
  }
  return nullptr;
}

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_LOG_WORDS_H_

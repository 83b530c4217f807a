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
struct Word {
  std::string_view name;  // Of a literal, so it ends in a zero.
  int code;
  Meaning meaning;
};

inline constexpr auto kStatuses = std::to_array<Word<WcStatus>>({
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

inline constexpr auto kCompletionOpcodes = std::to_array<Word<Side>>({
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

inline constexpr auto kSendOpcodes = std::to_array<Word<Need>>({
    {"SEND", 2, Need::kReceive},
    {"RDMA_WRITE", 0, Need::kNothing},
    {"RDMA_READ", 4, Need::kNothing},
    {"RDMA_WRITE_WITH_IMM", 1, Need::kReceive},
    {"SEND_WITH_IMM", 3, Need::kReceive},
    {"ATOMIC_CMP_AND_SWP", 5, Need::kNothing},
    {"ATOMIC_FETCH_AND_ADD", 6, Need::kNothing},
    {"LOCAL_INV", 7, Need::kNothing},
    {"BIND_MW", 8, Need::kNothing},
    {"SEND_WITH_INV", 9, Need::kReceive},
    {"TSO", 10, Need::kReceive},
    {"ATOMIC_WRITE", 15, Need::kNothing},
    {"REG_MR", kNoCode, Need::kNothing},
    {"MKEY", kMkeyCode, Need::kNothing},
    {"MEMCPY", kMemcpyCode, Need::kNothing},
});

inline constexpr auto kStates = std::to_array<Word<State>>({
    {"RESET", 0, State::kReset},
    {"INIT", 1, State::kInit},
    {"RTR", 2, State::kRtr},
    {"RTS", 3, State::kRts},
    {"SQD", 4, State::kSqd},
    {"SQE", 5, State::kSqe},
    {"ERR", 6, State::kErr},
    {"UNKNOWN", 7, State::kUnknown},
});

inline constexpr auto kTransports = std::to_array<Word<Transport>>({
    {"RC", 2, Transport::kReliable},
    {"UC", 3, Transport::kUnreliable},
    {"UD", 4, Transport::kUnreliable},
    {"RAW_PACKET", 8, Transport::kUnreliable},
    {"XRC_SEND", 9, Transport::kReliable},
    {"XRC_RECV", 10, Transport::kUnordered},
    {"DRIVER", 255, Transport::kUnordered},
    {"SRD", kNoCode, Transport::kUnordered},
    {"GSI", kNoCode, Transport::kUnreliable},
});

// Any other event may be why a QP failed.
inline constexpr auto kNews = std::to_array<Word<News>>({
    {"CQ_ERR", 0, News::kCqOverrun},
    {"QP_FATAL", 1, News::kQpInError},
    // After these two, siw still reports RTS.
    {"QP_REQ_ERR", 2, News::kTrouble},
    {"QP_ACCESS_ERR", 3, News::kTrouble},
    {"COMM_EST", 4, News::kHarmless},
    {"SQ_DRAINED", 5, News::kHarmless},
    {"PATH_MIG", 6, News::kHarmless},
    {"PATH_MIG_ERR", 7, News::kTrouble},
    {"DEVICE_FATAL", 8, News::kTrouble},
    {"PORT_ACTIVE", 9, News::kHarmless},
    {"PORT_ERR", 10, News::kTrouble},
    {"LID_CHANGE", 11, News::kTrouble},
    {"PKEY_CHANGE", 12, News::kTrouble},
    {"SM_CHANGE", 13, News::kHarmless},
    {"SRQ_ERR", 14, News::kTrouble},
    {"SRQ_LIMIT_REACHED", 15, News::kHarmless},
    {"QP_LAST_WQE_REACHED", 16, News::kHarmless},
    {"CLIENT_REREGISTER", 17, News::kHarmless},
    {"GID_CHANGE", 18, News::kTrouble},
    {"WQ_FATAL", 19, News::kTrouble},
    {"ADDR_RESOLVED", kNoCode, News::kHarmless},
    {"ROUTE_RESOLVED", kNoCode, News::kHarmless},
    {"CONNECT_REQUEST", kNoCode, News::kHarmless},
    {"CONNECT_RESPONSE", kNoCode, News::kHarmless},
    {"ESTABLISHED", kNoCode, News::kHarmless},
});

// Null if there is none.
template <typename Meaning, size_t kCount>
const Word<Meaning>* WordFor(const std::array<Word<Meaning>, kCount>& words,
                             int64_t code) {
  for (const Word<Meaning>& word : words) {
    if (word.code == code && code != kNoCode) {
      return &word;
    }
  }
  return nullptr;
}

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_LOG_WORDS_H_

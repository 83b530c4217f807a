// Choosing the next call, and building a request for it.

enum call {
  POST_WRITE,
  POST_READ,
  POST_SEND,
  POST_WRITE_IMM,
  POST_SEND_IMM,
  POST_CMP_SWAP,
  POST_FETCH_ADD,
  POST_REG_MR,
  POST_LOCAL_INV,
  POST_READ_INV,
  POST_SEND_INV,
  POST_RECV,
  MODIFY_TO_ERR,
  RESET,
  DRAIN,
  DESTROY,
  STOP,
  QUERY,
  MODIFY_TO_SQD,
  MODIFY_TO_RTS,
  MODIFY_ATTRIBUTES,
  MAKE_SPARES,
  CALLS
};

enum { SEND_CALLS = BIT(POST_RECV) - 1 };

static const char* const call_names[CALLS] = {
    "WRITE",         "READ",          "SEND",          "WRITE_WITH_IMM",
    "SEND_WITH_IMM", "CMP_AND_SWP",   "FETCH_AND_ADD", "REG_MR",
    "LOCAL_INV",     "READ_WITH_INV", "SEND_WITH_INV", "RECV",
    "ERR",           "RESET",         "drain",         "destroy",
    "stop",          "query",         "SQD",           "RTS",
    "modify",        "spares"};

static const enum ib_wr_opcode opcodes[CALLS] = {
    IB_WR_RDMA_WRITE,           IB_WR_RDMA_READ,     IB_WR_SEND,
    IB_WR_RDMA_WRITE_WITH_IMM,  IB_WR_SEND_WITH_IMM, IB_WR_ATOMIC_CMP_AND_SWP,
    IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_REG_MR,        IB_WR_LOCAL_INV,
    IB_WR_RDMA_READ_WITH_INV,   IB_WR_SEND_WITH_INV};

// The state of a thread that posts, which lives on that thread's stack.
struct poster {
  u16 next;  // Its requests are those from here to `end`.
  u16 end;
  u16 late_posts;  // In a long run, those on a QP that has left RTS.
  u8 stream;
  u8 resets;
  u8 queries;
  bool has_flawed;
  bool has_modified;
  bool has_set_attributes;
  bool has_made_spares;
  bool has_been_in_sqd;
  bool is_in_sqd;
  bool is_closing;  // It has drained or destroyed, and so posts no more.
};

noinline int cq_choose_routine(const char* name, const char* const* names,
                               u32 allowed, u32 routine) {
  const char* offered[32];
  long places = CQ_NONE_ROUTINE;
  int count = 0;
  for (u32 rest = allowed; rest != 0; rest &= rest - 1) {
    places |= (long)(routine >> __builtin_ctz(rest) & 1) << count;
    offered[count++] = names[__builtin_ctz(rest)];
  }
  for (int skipped = CQ_TRAP(CHOOSE, name, offered, count, places); skipped > 0;
       --skipped) {
    allowed &= allowed - 1;
  }
  return __builtin_ctz(allowed);
}

int cq_choose_among(const char* name, const char* const* names, u32 allowed) {
  return cq_choose_routine(name, names, allowed, allowed & -allowed);
}

static enum call choose_call(u32 options) {
  return cq_choose_routine("next", call_names, options,
                           (SEND_CALLS | BIT(POST_RECV)) & ~BIT(POST_READ_INV));
}

#define IF(condition, option) ((condition) ? BIT(option) : 0)

// The one region is registered once and invalidated once, by the first stream.
static u32 region_calls(int stream) {
  if (!set.registrations || stream != 0 || pairs[0].life != 0) {
    return 0;
  }
  return IF(region_uses == 0, POST_REG_MR) |
         IF(region_uses == 1, POST_LOCAL_INV) |
         IF(region_uses == 1, POST_READ_INV);
}

static u32 send_calls(int stream) {
  return IF(set.writes, POST_WRITE) | IF(set.reads, POST_READ) |
         IF(set.sends, POST_SEND) |
         IF(set.immediates && set.qp_type == RC, POST_WRITE_IMM) |
         IF(set.immediates, POST_SEND_IMM) | IF(set.atomics, POST_CMP_SWAP) |
         IF(set.atomics, POST_FETCH_ADD) |
         IF(set.registrations, POST_SEND_INV) | region_calls(stream);
}

// Nothing is sent in SQD, so the consumer does not stop or wait there.
static u32 qp_calls(const struct poster* poster) {
  const bool is_open = !poster->is_closing;
  const bool is_live = is_open && !poster->has_modified;
  const bool exists = !pairs[0].is_destroyed;
  const u32 calls =
      IF(set.modify_to_err && is_live, MODIFY_TO_ERR) |
      IF(poster->queries < set.queries && exists, QUERY) |
      IF(set.live_modify && is_live && !poster->has_set_attributes,
         MODIFY_ATTRIBUTES) |
      IF(set.spares && exists && !poster->has_made_spares, MAKE_SPARES);
  if (poster->is_in_sqd) {
    return calls | BIT(MODIFY_TO_RTS);
  }
  return calls | BIT(STOP) |
         IF(set.sqd && is_live && !poster->has_been_in_sqd, MODIFY_TO_SQD) |
         IF(poster->resets < set.resets && exists, RESET) |
         IF(set.drain && is_open, DRAIN) | IF(set.destroy, DESTROY);
}

static enum call next_call(const struct poster* poster, bool is_first) {
  const struct queue_pair* pair = pair_of(poster->stream);
  u32 options = is_first ? qp_calls(poster) : BIT(STOP);
  if (poster->next < poster->end && !poster->is_closing) {
    // A poster cannot wait for room to send in SQD, or within a handler.
    const bool may_wait = set.depth != 0 && (poster->is_in_sqd ||
                                             (!is_first && set.handler_posts));
    options |= (may_wait ? 0 : send_calls(poster->stream)) |
               IF(set.receives && room_in(pair, CQ_RECV) > 0, POST_RECV);
  }
  // Among so many kinds of send, receives would seldom fill their queue.
  if (cq_has_long_runs() && (options & BIT(POST_RECV)) &&
      (options & SEND_CALLS)) {
    options &= cq_either("receives") ? ~SEND_CALLS : ~BIT(POST_RECV);
  }
  return choose_call(options);
}

static const char* const flaw_names[] = {"none", "bad_lkey", "bad_rkey",
                                         "too_many_sges", "bad_opcode"};

// A NIC tells two posters' WQEs apart by their addresses, which a malformed one
// may lack.
static bool needs_address(const struct poster* poster) {
  return is_able(ON_NIC) && set.posters > set.qps && poster->stream != 0;
}

static enum cq_flaw choose_flaw(const struct poster* poster, enum call call) {
  const bool has_data = call < POST_REG_MR || call == POST_RECV;
  const bool has_rkey =
      call < POST_REG_MR && call != POST_SEND && call != POST_SEND_IMM;
  const bool is_malformable = set.malformed && !needs_address(poster);
  const u32 flaws =
      IF(set.bad_lkeys && has_data, CQ_BAD_LKEY) |
      IF(set.bad_rkeys && has_rkey, CQ_BAD_RKEY) |
      IF(is_malformable && has_data && !is_atomic(opcodes[call]),
         CQ_TOO_MANY_SGES) |
      IF(is_malformable && (call == POST_WRITE || call == POST_SEND),
         CQ_BAD_OPCODE);
  return flaws == 0 || poster->has_flawed
             ? CQ_NO_FLAW
             : cq_choose_among("flaw", flaw_names, BIT(CQ_NO_FLAW) | flaws);
}

static u32 nth_length(int n) {
  return n < set.lengths ? n * cq_length_stride(harness.mtu)
                         : cq_further_length(harness.mtu, n - set.lengths);
}

static const char* length_name(int n) {
  static const char* const long_names[] = {"0", "two_packets", "three_packets",
                                           "four_packets"};
  static const char* const powers[] = {"1",    "2",    "4",   "8",   "16",
                                       "32",   "64",   "128", "256", "512",
                                       "1024", "2048", "4096"};
  return n < set.lengths ? long_names[n] : powers[__builtin_ctz(nth_length(n))];
}

// A datagram is one packet, and a receive has room for any message.
static noinline u32 choose_length(enum call call) {
  const char* names[32];
  u32 options = 0;
  u32 longest = 0;
  for (int n = !set.empty; n < set.lengths + set.more_lengths; ++n) {
    if ((set.qp_type == RC || nth_length(n) <= harness.mtu) &&
        nth_length(n) <= longest_allowed()) {
      options |= BIT(n);
      names[n] = length_name(n);
      longest = max(longest, nth_length(n));
    }
  }
  if (call == POST_RECV) {
    return longest + (set.qp_type == RC ? 0 : sizeof(struct ib_grh));
  }
  return (options & (options - 1)) == 0
             ? longest
             : nth_length(cq_choose_routine("length", names, options, options));
}

static u32 length_for(enum call call, enum cq_flaw flaw) {
  if (is_atomic(opcodes[call])) {
    return sizeof(u64);
  }
  if ((call >= POST_REG_MR && call <= POST_READ_INV) ||
      flaw == CQ_TOO_MANY_SGES) {
    return 0;
  }
  // No key is looked at for an empty request.
  return max_t(u32, choose_length(call),
               flaw == CQ_BAD_LKEY || flaw == CQ_BAD_RKEY);
}

// The send that fills the queue is signaled, or nothing would make room.
static noinline struct request* build_request(struct poster* poster,
                                              enum call call) {
  struct request* request = &requests[poster->next++];
  struct cq_request* facts = &request->facts;
  const struct queue_pair* pair = pair_of(poster->stream);
  const bool is_send = call != POST_RECV;
  if (cq_has_long_runs() && pair->may_refuse &&
      ++poster->late_posts == MOST_LATE_POSTS) {
    poster->end = poster->next;
  }
  facts->signaled = !is_send || !set.unsignaled ||
                    room_in(pair, CQ_SEND) == 1 || cq_either("signaled");
  facts->qp = pair->qp;
  facts->side = is_send ? CQ_SEND : CQ_RECV;
  facts->opcode = opcodes[call];
  facts->fenced = is_send &&
                  (is_read(facts->opcode) ? set.fenced_reads : set.fences) &&
                  cq_either("fenced");
  facts->flaw = choose_flaw(poster, call);
  facts->is_inline = set.inlines && !needs_address(poster) &&
                     call < POST_CMP_SWAP && call != POST_READ &&
                     facts->flaw == CQ_NO_FLAW && cq_either("inline");
  facts->length =
      facts->is_inline ? INLINE_BYTES : length_for(call, facts->flaw);
  if (needs_address(poster)) {
    facts->length = max(facts->length, 1U);
  }
  poster->has_flawed |= facts->flaw != CQ_NO_FLAW;
  if (facts->flaw == CQ_BAD_OPCODE) {
    facts->opcode = set.qp_type == RC ? IB_WR_LSO : IB_WR_RDMA_WRITE;
  }
  request->stream = poster->stream;
  request->stage = BUILT;
  take_slot(request);
  if (uses_region(request)) {
    ++region_uses;
  }
  const bool has_one_sge =
      pair->max_sges[facts->side] == 1 ||
      (is_read(facts->opcode) && harness.reports == CQ_HARDWARE_DEVICE &&
       harness.device->attrs.max_sge_rd == 1);
  request->sges = set.sges > 1 && !has_one_sge && facts->length > 1 &&
                          !is_atomic(facts->opcode) && cq_either("two_sges")
                      ? 2
                      : 1;
  facts->buffer = facts->length != 0 ? allocate(facts->length) : NULL;
  request->cqe = &lasting_cqes[request - requests];
  if (set.frees) {
    struct ib_cqe* cqe = allocate(sizeof(*cqe));
    cqe->done = handle_completion;
    request->cqe = cqe;
  }
  return request;
}

// Ends the list, or adds one more request of the same queue to it.
static noinline struct request* build_another(struct poster* poster,
                                              enum cq_side side) {
  if (!set.lists || poster->next == poster->end) {
    return NULL;
  }
  cq_yield("builds a list");
  const u32 options =
      side == CQ_SEND ? send_calls(poster->stream) : BIT(POST_RECV);
  if (options == 0 || room_in(pair_of(poster->stream), side) <= 0 ||
      !cq_either("more")) {
    return NULL;
  }
  return build_request(poster, choose_call(options));
}

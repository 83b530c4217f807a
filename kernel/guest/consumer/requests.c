// What the consumer has made and posted, and how a harness finds a request.
//
// The contract's QPs are streams here. A QP is one stream, unless two threads
// post on it: their requests are in no known order, so each has its own.

#define report(event, stream, side, a, b) \
  CQ_TRAP(EVENT, CQ_EVENT_##event, 2 * (stream) + (side), a, b)

// These match the contract's enums.
enum status { SUCCEEDED, FLUSHED, ERRED };
enum target { TO_RESET, TO_RTS, TO_ERR };

enum stage {
  UNUSED,
  BUILT,
  IN_SRQ,  // It is reported to the contract once a QP takes it.
  POSTED,
  REFUSED,
  COMPLETED,
};

struct request {
  struct cq_request facts;
  const struct ib_cqe* cqe;
  u32 errors;  // The statuses with which it may fail, each as a bit.
  u32 byte_len;
  u16 number;
  u8 wc_opcode;  // Not 0 once it and byte_len are known, for a receive.
  u8 sges;
  u8 stage;
  u8 stream;
  u8 life;
  bool must_fail;
  bool may_fault;  // It is flawed, and its post may yet be refused.
  bool is_posted_in_error;
  bool holds_slot;
  bool is_freed;
};

static struct request* requests;

static void handle_completion(struct ib_cq* cq, struct ib_wc* wc);

// Each request's ib_cqe, unless `frees` gives it an allocated one.
static const struct ib_cqe lasting_cqes[CQ_MAX_REQUESTS] = {
    [0 ... CQ_MAX_REQUESTS - 1] = {handle_completion}};

static struct queue_pair {
  struct ib_qp* qp;
  u32 max_sges[2];
  u8 life;  // How many RESETs have returned.
  bool has_fault;
  bool may_refuse;   // It has had a fault, or has been asked to leave RTS.
  bool is_in_error;  // A modify to ERR has returned.
  bool has_died;
  bool has_sq_ended;        // Since its move to SQD, it has drained or failed.
  bool may_have_marker[2];  // For each side.
  bool is_unconnected;
  bool is_destroyed;
} pairs[2];

static struct ib_pd* pd;
static struct ib_cq* cqs[2];  // For each side; they may be the same.
static struct ib_srq* srq;
static struct ib_mr* region;
static int region_uses;  // By requests that have not been refused.

#define for_each_request(one) \
  for (struct request* one = requests; one < requests + set.wrs; ++one)

#define for_each_stream(stream, pair)                                \
  for (int stream = 0; stream < max(set.qps, set.posters); ++stream) \
    if (pair_of(stream) == (pair))

static struct queue_pair* pair_of(int stream) {
  return &pairs[set.qps == 2 ? stream : 0];
}

// Null if the QP is the harness's own.
static struct queue_pair* find_pair(const struct ib_qp* qp) {
  for (int i = 0; i < set.qps; ++i) {
    if (pairs[i].qp == qp) {
      return &pairs[i];
    }
  }
  return NULL;
}

static bool uses_srq(int stream, enum cq_side side) {
  return set.srq && side == CQ_RECV && pair_of(stream) == &pairs[0];
}

static bool is_current(const struct request* request) {
  return request->life == pair_of(request->stream)->life;
}

static bool is_atomic(enum ib_wr_opcode opcode) {
  return opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
         opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

static bool is_read(enum ib_wr_opcode opcode) {
  return opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV;
}

static bool is_local(enum ib_wr_opcode opcode) {
  return opcode == IB_WR_REG_MR || opcode == IB_WR_LOCAL_INV;
}

static bool uses_region(const struct request* request) {
  return is_local(request->facts.opcode) ||
         request->facts.opcode == IB_WR_RDMA_READ_WITH_INV;
}

static bool is_in_queue_of(const struct request* one,
                           const struct request* other) {
  return one->stream == other->stream && one->facts.side == other->facts.side;
}

// The request before this in its queue and stream, or null if that has
// completed.
static struct request* uncompleted_before(struct request* request) {
  for (struct request* earlier = request; earlier-- != requests;) {
    if (earlier->stage != UNUSED && is_in_queue_of(earlier, request)) {
      return earlier->stage != COMPLETED ? earlier : NULL;
    }
  }
  return NULL;
}

// A completion also gives back the unsignaled sends before it.
#define for_each_given_back_with(last, one)                        \
  for (struct request* one = (last);                               \
       set.unsignaled && (one = uncompleted_before(one)) != NULL;) \
    if (!one->facts.signaled && one->stage == POSTED)

static u64 remote_address(const struct request* request) {
  return (u64)(request - requests + 1) << 32;
}

static struct request* request_if_used(u64 index) {
  return index < set.wrs && requests[index].stage != UNUSED ? &requests[index]
                                                            : NULL;
}

static struct request* find_request(const struct ib_cqe* cqe) {
  if (!set.frees) {
    const u64 offset = (u64)cqe - (u64)lasting_cqes;
    return offset % sizeof(*cqe) == 0 ? request_if_used(offset / sizeof(*cqe))
                                      : NULL;
  }
  for_each_request(request) {
    if (request->stage != UNUSED && request->cqe == cqe) {
      return request;
    }
  }
  return NULL;
}

const struct cq_request* cq_request_of(u64 wr_id) {
  return (struct cq_request*)find_request((struct ib_cqe*)wr_id);
}

const struct cq_request* cq_request_at(u64 address) {
  if (address >> 32 != 0) {
    return (struct cq_request*)request_if_used((address >> 32) - 1);
  }
  for_each_request(request) {
    if (request->stage != UNUSED &&
        address - (u64)request->facts.buffer < request->facts.length) {
      return &request->facts;
    }
  }
  return NULL;
}

const struct cq_request* cq_nth_request(struct ib_qp* qp, enum cq_side side,
                                        int n) {
  if (set.posters > set.qps) {
    cq_give_up(
        "two posters' requests are in no known order; use cq_request_of(), or "
        "say that the harness lacks CQ_TWO_POSTERS");
  }
  for_each_request(request) {
    if (request->facts.qp == qp && request->facts.side == side &&
        request->stage > BUILT && request->stage != REFUSED &&
        (is_current(request) || request->stage == IN_SRQ) && n-- == 0) {
      return &request->facts;
    }
  }
  return NULL;
}

// For each stream and side: the index after that of the last one fetched.
static u16 fetched_to[2][2];

static bool awaits_fetch(const struct request* request, int stream,
                         enum cq_side side) {
  return request->stream == stream && request->facts.side == side &&
         (request->stage == IN_SRQ ||
          ((request->stage == POSTED || request->stage == COMPLETED) &&
           is_current(request)));
}

// Counts the requests that the device has yet to fetch, up to `last` in its
// queue.
static int count_unfetched(const struct request* last) {
  int count = 0;
  for (int i = fetched_to[last->stream][last->facts.side]; &requests[i] <= last;
       ++i) {
    count += awaits_fetch(&requests[i], last->stream, last->facts.side);
  }
  return count;
}

// Only the first of two posters has requests with no address.
const struct cq_request* cq_fetch_request(struct ib_qp* qp, enum cq_side side,
                                          u64 address) {
  if (find_pair(qp) == NULL) {
    return NULL;
  }
  const struct request* named =
      set.posters > set.qps ? (struct request*)cq_request_at(address) : NULL;
  const int stream = named != NULL ? named->stream : find_pair(qp) - pairs;
  for (int i = fetched_to[stream][side]; i < set.wrs; ++i) {
    if (awaits_fetch(&requests[i], stream, side)) {
      fetched_to[stream][side] = i + 1;
      return &requests[i].facts;
    }
  }
  return NULL;
}

struct ib_qp* cq_first_qp(void) { return pairs[0].qp; }

bool cq_fetch_marker(struct ib_qp* qp, enum cq_side side) {
  struct queue_pair* pair = find_pair(qp);
  if (pair == NULL || !pair->may_have_marker[side]) {
    return false;
  }
  pair->may_have_marker[side] = false;
  return true;
}

static void* allocate(size_t bytes) {
  return kzalloc(bytes,
                 (set.handler_posts ? GFP_ATOMIC : GFP_KERNEL) | __GFP_NOFAIL);
}

static void free_request(struct request* request) {
  if (!request->is_freed) {
    request->is_freed = true;
    kfree(request->facts.is_inline ? NULL : request->facts.buffer);
    kfree(set.frees ? request->cqe : NULL);
  }
}

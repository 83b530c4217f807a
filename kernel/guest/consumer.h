// The generic consumer, and how a harness's device or peer tells the contract
// what really became of its requests. docs/harness.md shows how to use it, and
// docs/kernel-reference.md says what is judged.
//
// Each buffer is an allocation of its exact length, so an overrun breaks
// memory-safe. SGEs hold its plain address and the PD's local_dma_lkey. If a
// call that makes or destroys an object fails for no reason, the run is exit 2
// and shows the errno.

#ifndef CQCHECK_KERNEL_GUEST_CONSUMER_H_
#define CQCHECK_KERNEL_GUEST_CONSUMER_H_

#include <rdma/ib_verbs.h>

#include "kernel/guest/harness.h"

enum cq_side { CQ_SEND, CQ_RECV };

enum cq_flaw {
  CQ_NO_FLAW,
  CQ_BAD_LKEY,
  CQ_BAD_RKEY,  // It has CQ_WRONG_KEY, and the peer must refuse it.
  CQ_TOO_MANY_SGES,
  CQ_BAD_OPCODE,
};

// A request's remote key, and what a flaw puts in place of either key.
enum { CQ_RKEY = 0x1100, CQ_WRONG_KEY = 0xbad00 };

// The operands of every atomic on hardware. Elsewhere they are 0.
#define CQ_COMPARE_ADD 0x1122334455667788ULL
#define CQ_SWAP 0x99aabbccddeeff01ULL

struct cq_request {
  struct ib_qp* qp;
  void* buffer;  // Null if it is empty. The SGEs hold this address unmapped.
  u32 length;
  u8 side;    // An enum cq_side.
  u8 opcode;  // An enum ib_wr_opcode, for a send.
  u8 flaw;    // An enum cq_flaw.
  bool signaled;
  bool fenced;
  bool is_inline;  // Its buffer is freed once its post returns.
};

// ---- Starting it, in cq_setup(). ----

enum cq_reports {
  // The rules that need a device are not checked.
  CQ_NO_REPORTS,
  // The driver is its own device, and the harness is the wire. The rest is
  // inferred:
  // - A QP has stopped once it has given a bad status, or a modify to ERR has
  //   returned. So no-flush-before-stop is broken by a cq_uses() that comes
  //   after the request's completion.
  // - A request with a bad lkey or opcode fails. A REG_MR or a LOCAL_INV has
  //   finished.
  // - A fault elsewhere in the QP excuses the flush of a failed request, since
  //   the driver may have met that fault first.
  CQ_SOFTWARE_DEVICE,
  // The harness is the device, and says when it stops and what fails.
  CQ_HARDWARE_DEVICE,
};

// What a driver or a harness may lack, with the settings that then go. To have
// datagrams, `prepare` must add the AH. To have cq_pool, the harness must
// initialise the device's CQ pools; the consumer then lowers max_cqe.
enum cq_ability {
  CQ_PAYLOADS = 1 << 0,       // lengths, more_lengths, empty, sges, bad_lkeys
  CQ_REMOTE_KEYS = 1 << 1,    // bad_rkeys
  CQ_MALFORMED = 1 << 2,      // malformed
  CQ_FENCED_READS = 1 << 3,   // fenced_reads
  CQ_IMMEDIATES = 1 << 4,     // immediates
  CQ_ATOMICS = 1 << 5,        // atomics
  CQ_REGISTRATIONS = 1 << 6,  // registrations
  CQ_LISTS = 1 << 7,          // lists
  CQ_FULL_QUEUES = 1 << 8,    // depth
  CQ_MODIFY = 1 << 9,         // modify_to_err
  CQ_RESET = 1 << 10,         // resets
  CQ_DESTROY = 1 << 11,       // destroy
  CQ_FREEING = 1 << 12,       // frees
  CQ_POLLERS = 1 << 13,       // poller
  CQ_TWO_POSTERS = 1 << 14,   // posters, handler_posts
  CQ_TWO_QPS = 1 << 15,       // qps
  CQ_TWO_CQS = 1 << 16,       // shared_cq
  CQ_DATAGRAMS = 1 << 17,     // qp_type
  CQ_SRQ = 1 << 18,           // srq
  CQ_EVENTS = 1 << 19,        // events
  CQ_QUERIES = 1 << 20,       // queries
  CQ_SQD = 1 << 21,           // sqd
  CQ_LIVE_MODIFY = 1 << 22,   // live_modify, which needs query_qp too
  CQ_SPARES = 1 << 23,        // spares
  CQ_POOL = 1 << 24,          // cq_pool
  CQ_SIGNAL_ALL = 1 << 25,    // signal_all
  CQ_INLINE = 1 << 26,        // inlines
  CQ_DEEP_QUEUES = 1 << 27,   // The long runs that `fuzz` adds for hardware
  CQ_ALL_ABILITIES = (1 << 28) - 1,
};

struct cq_consumer {
  struct ib_device* device;
  // Brings a QP to RTS: in the set-up, and in a thread after each RESET.
  void (*connect)(struct ib_qp* qp);

  // All that follows may be left out.
  enum cq_reports reports;
  bool reports_cqes;  // Its hardware calls cq_wrote_cqe().
  u32 lacks;          // A set of enum cq_ability. `describe` lists them.
  bool lacks_rc;      // It has only UD and GSI, and GSI is the default.
  u32 mtu;  // A power of two, around which lengths are chosen; or else 256.
  // Statuses that a bad lkey may give beside IB_WC_LOC_PROT_ERR, as BIT()s.
  u32 bad_lkey_statuses;
  // Other defaults for `check`, such as "wrs=1 drain=false".
  const char* first_search;
  // The harness declares all the other default searches itself.
  bool own_searches;
  // May change a send before it is posted, such as its remote address or AH.
  void (*prepare)(const struct cq_request* request, struct ib_send_wr* wr);
  // Called after a post of receives, with how many cq_fetch_request() has yet
  // to give. It is not called where two threads post on one QP. A harness that
  // sets it also gets the default searches of the simulated NIC.
  void (*after_receives)(struct ib_qp* qp, int waiting);
  // Called before a QP is reset or destroyed.
  void (*disconnect)(struct ib_qp* qp);
  // Called once all that the consumer made has been destroyed. Whatever the
  // driver has allocated since the consumer's start must be free after it.
  void (*unload)(void);
};

// The harness must compile the core's verbs.c and cq.c.
void cq_start_consumer_with(const struct cq_consumer* consumer);

// As in harness.h, but the search may also turn off a feature that is lacking.
#undef cq_default_search
void cq_default_search(const char* settings);

// The value of one of its settings, from the first call of `connect` on.
int cq_consumer_setting(const char* name);

// Whether `wrs` is over 16, which only `fuzz` can cover. This too is known from
// the first call of `connect` on.
bool cq_has_long_runs(void);
// The QP that the consumer drains, resets and queries.
struct ib_qp* cq_first_qp(void);

// If `result` is an errno, ends the run with exit code 2 and shows both.
void cq_require_success(const char* call, long result);
// Call this if `connect` fails. In the set-up it is cq_require_success(). Later
// it breaks refusal-is-accurate, unless memory has run out or the device has
// failed.
void cq_not_connected(struct ib_qp* qp, const char* call, long error);

// ---- Finding a request. Each gives null for a drain's marker, or for any
// other that is not the consumer's. ----

const struct cq_request* cq_request_of(u64 wr_id);
// By an address in its buffer, or in the remote range that it was given.
const struct cq_request* cq_request_at(u64 address);
// By posting order, from 0, among those accepted since the last RESET. Two
// posters on one QP have no such order.
const struct cq_request* cq_nth_request(struct ib_qp* qp, enum cq_side side,
                                        int n);
// The queue's oldest request that this call has not returned yet. If two
// threads post on the QP, `address` says whose; it is one for cq_request_at(),
// or 0.
const struct cq_request* cq_fetch_request(struct ib_qp* qp, enum cq_side side,
                                          u64 address);
// Whether a drain of the queue has begun since the last RESET. It is true once
// for each, since a drain has one marker.
bool cq_fetch_marker(struct ib_qp* qp, enum cq_side side);

// ---- What really happens. None is a scheduling point, and null is ignored. --

// The request's buffers are read or written now, or it is put on the wire.
void cq_uses(const struct cq_request* request);
// The request is acknowledged, or executed locally. Report each request that an
// ACK or a NAK implies, before the driver can see that packet. Reporting it
// again, or after its completion, does no harm.
void cq_finished(const struct cq_request* request);
// The same for a receive, with what its completion must say.
void cq_received(const struct cq_request* request, enum ib_wc_opcode opcode,
                 u32 byte_len);

#define CQ_ANY_ERROR IB_WC_SUCCESS
// The request has failed, and must complete with this status.
void cq_failed(const struct cq_request* request, enum ib_wc_status status);
// The request may now fail with this status or succeed, as after a lost packet.
void cq_may_fail(const struct cq_request* request, enum ib_wc_status status);
// The device writes a CQE for this QP, whether or not the driver makes a
// completion of it. Set `reports_cqes` too.
void cq_wrote_cqe(struct ib_qp* qp);
// A fault that is no request's own, such as a broken connection.
void cq_faulted(struct ib_qp* qp);

// The device runs no more of this queue, so all that is left is owed a flush.
// A RESET starts it again.
void cq_stopped(struct ib_qp* qp, enum cq_side side);
// The driver has been warned of its device's death, and may refuse anything
// from now on, even after a RESET.
void cq_will_die(struct ib_qp* qp);
// The device has stopped for good, and its CQEs may be lost.
void cq_died(struct ib_qp* qp);

// For a device with two send rings, or with fences of its own. Otherwise READs
// and atomics are lane 1, for which a fence waits, and the rest are lane 0.
// Sets of lanes are masks.
void cq_runs_in(const struct cq_request* request, int lane, int fenced_behind);
void cq_lanes_stopped(struct ib_qp* qp, int lanes);

#endif  // CQCHECK_KERNEL_GUEST_CONSUMER_H_

// The simulated RDMA NIC. It runs WQEs, writes CQEs, flushes and interrupts,
// reports all that to the contract, and checks the driver. A harness gives it
// the layouts, and tells it of the driver's commands and doorbells.
// docs/harness.md shows how.
//
// A message may arrive whenever a receive is posted. A drain may add one empty
// WQE to its queue, as its marker. Where the driver may flush in software, each
// doorbell of a stopped queue may add up to a whole ring.

#ifndef CQCHECK_KERNEL_GUEST_NIC_H_
#define CQCHECK_KERNEL_GUEST_NIC_H_

#include "kernel/guest/consumer.h"
#include "kernel/guest/device.h"

// ---- Rings in DMA memory. A position counts slots, and never wraps. ----

struct cq_ring {
  u64 start;  // A bus address; or, with `pages`, an offset into those.
  u32 slots;
  u32 slot_bytes;
  const u64* pages;  // Bus addresses. Copy the list if the driver frees it.
  u32 page_bytes;
};

// The slot's memory. No check is made, so a wait's condition can use this.
void* cq_slot(const struct cq_ring* ring, u32 position);
// The same, for a slot that the device writes now. It is cleared.
void* cq_fill_slot(const struct cq_ring* ring, u32 position);
// Copies bytes that may span slots and pages, and wrap.
void cq_read_ring(const struct cq_ring* ring, u32 position, u32 offset,
                  void* to, u32 bytes);

// An owner bit is usually made from this.
static inline bool cq_is_odd_lap(const struct cq_ring* ring, u32 position) {
  return position / ring->slots % 2;
}

// ---- The NIC's objects. A harness may read any field. ----

// A WQE, as the harness has decoded it. The NIC compares it with the request. A
// driver may signal and fence more than it is asked to.
struct cq_wqe {
  u32 position;  // Set by the NIC, as is a default of 1 for `slots`.
  u16 slots;
  u8 opcode;  // An enum ib_wr_opcode. For a receive, the NIC sets what arrives.
  bool is_unknown;  // It has no opcode that the NIC can run.
  bool is_padding;  // It is the driver's own, such as a NOP.
  bool signaled;    // By the WQE, or by its QP's sq_sig_all.
  bool fenced;
  bool is_inline;
  u32 length;  // Of inline data; or else cq_add_sge() sets it.
  u32 rkey;
  u64 remote_address;
  u64 compare_add, swap;  // An atomic's, as the verbs have them.
  u64 data[2];  // For the harness, to get from read_wqe() to write_cqe().

  // These are cq_add_sge()'s.
  u64 address;
  u32 lkey;
  bool has_lkey;
  bool has_bad_lkey;
  bool is_scattered;
};

// `address` is a CPU address, and serves only to tell the requests apart.
void cq_add_sge(struct cq_wqe* wqe, u64 address, u32 length, u32 lkey);

// Here and in a queue, `record` may also be a shared index. Like the ring, it
// is watched for no-free-before-stop.
struct cq_nic_cq {
  u32 number;
  struct cq_ring ring;
  u64 record;   // The bus address of a doorbell record, or 0.
  u64 data[4];  // For the harness.

  // The rest is the NIC's.
  u32 written;  // The position of the next CQE.
  u32 events;   // How many it has raised.
  bool exists, is_armed, owes_event;
};

// How the NIC learns that a queue has a WQE. The last two need is_posted().
enum cq_notice {
  CQ_BY_INDEX,   // From cq_nic_announce().
  CQ_BY_MEMORY,  // From is_posted(), at any time.
  // The same, but once it finds none it looks again only after cq_nic_wake().
  CQ_BY_MEMORY_WHEN_WOKEN,
};

enum cq_queue_state { CQ_IDLE, CQ_RUNNING, CQ_STOPPING, CQ_STOPPED };

struct cq_nic_queue {
  struct cq_ring ring;
  struct cq_nic_cq* cq;
  u64 record;   // The bus address of a doorbell record, or 0.
  u64 data[4];  // For the harness. A RESET keeps it.

  // The rest is the NIC's, and a RESET clears it.
  struct cq_progress {
    u32 next;  // The position of the first WQE that has not ended.
    u32 announced;
    u32 flush_end;
    u8 state;  // An enum cq_queue_state.
    bool is_awake, is_busy, flushes_once, is_stopped_by_driver;
    struct cq_wqe wqe;  // The WQE in progress, if `is_busy`.
    const struct cq_request* request;
    u64 checksum;
  } progress;
};

struct cq_nic_qp {
  u32 number;
  struct cq_nic_queue queues[2];  // By enum cq_side.
  struct cq_nic_queue* srq;       // If it receives from one.
  u64 data[4];                    // For the harness.

  // The rest is the NIC's.
  struct ib_qp* qp;  // Null unless it is one of the consumer's.
  const struct cq_request* late_request;
  bool exists, has_threads;
};

// ---- Describing a NIC. ----

// Each of these is assumed only if the harness says why, in `assumes`.
// docs/kernel-reference.md says what the NIC may do without it.
enum cq_nic_assumption {
  CQ_MODIFY_STOPS,
  CQ_RESET_STOPS,
  CQ_ERROR_STOPS,
  CQ_DEATH_STOPS,
  CQ_ARM_SEES_UNPOLLED,
  CQ_EVENT_COMES_WITH_CQE,
  CQ_NIC_ASSUMPTIONS
};

// What the NIC flushes once a QP has stopped.
enum cq_flush_style {
  CQ_FLUSHES_ALL,  // Every WQE, later ones too.
  // Those that were announced by then, and what the driver asks for.
  CQ_FLUSHES_KNOWN,
  // The same after an error or a fault, but not after a move to ERR.
  CQ_FLUSHES_KNOWN_AFTER_ERROR,
  CQ_FLUSHES_ON_REQUEST,  // Only what the driver asks for, if it ever does.
  // One CQE that is for no WQE, unless the queue's own error has stopped it.
  CQ_FLUSHES_BY_MARKER,
};

// No function here may block.
struct cq_nic {
  // Decodes the WQE at wqe->position of `queue`, which is an SRQ or the QP's.
  void (*read_wqe)(struct cq_nic_qp* qp, enum cq_side side,
                   struct cq_nic_queue* queue, struct cq_wqe* wqe);
  // Writes a CQE at cq_nic_next_cqe(). For a receive, wqe->length has arrived.
  // Without `signals_all`, an unsignaled send that succeeds has none. The
  // status is SUCCESS, WR_FLUSH_ERR, or one of the four under `vague_statuses`.
  void (*write_cqe)(struct cq_nic_qp* qp, enum cq_side side,
                    const struct cq_wqe* wqe, enum ib_wc_status status);
  // An armed CQ has a CQE. Writes an event with cq_fill_slot(), and any index
  // that the NIC publishes, and calls cq_interrupt().
  void (*write_event)(struct cq_nic_cq* cq);

  // All that follows may be left out.
  enum cq_notice notices[2];  // By enum cq_side.
  // Whether memory shows a WQE at that position. It must change nothing.
  bool (*is_posted)(const struct cq_nic_qp* qp, enum cq_side side,
                    const struct cq_nic_queue* queue, u32 position);
  enum cq_flush_style flushes;
  // How many CQEs the driver has not said that it has polled. With this, the
  // NIC checks that there is room for each.
  u32 (*count_unpolled)(const struct cq_nic_cq* cq);
  // Errors for which write_cqe() has only a near match, each as a BIT(). There
  // are LOC_PROT_ERR, LOC_QP_OP_ERR, REM_ACCESS_ERR and RETRY_EXC_ERR.
  u32 vague_statuses;
  // The NIC writes a CQE for a send that succeeds, even if that is unsignaled.
  bool signals_all;
  // After a RESET the NIC goes on from the last announced WQE, not from 0.
  bool reset_keeps_positions;
  // Writes an asynchronous event: IB_EVENT_QP_FATAL, for a fault that is no
  // request's own, or IB_EVENT_QP_LAST_WQE_REACHED. Gives the bound `faults`.
  void (*write_qp_event)(struct cq_nic_qp* qp, enum ib_event_type type);
  // Calls the driver's handler for the device's death, in a thread of its own,
  // and may block. Gives the feature `death`.
  void (*handle_death)(void);
  // Tells the driver of a reset to come, while the device still runs. It is
  // called in that thread too, just before the death.
  void (*warn_of_death)(void);
  // The NIC's number for one of the consumer's QPs, if that is not qp_num.
  u32 (*number_of)(struct ib_qp* qp);

  struct {
    int evidence;        // CQ_STATED, CQ_INFERRED or CQ_UNKNOWN.
    const char* source;  // Where that is, in a sentence.
  } assumes[CQ_NIC_ASSUMPTIONS];
};

// ---- In cq_setup(). ----

// Call it before the driver's probe. `nic` must last.
void cq_start_nic(const struct cq_nic* nic);

// Call it after the probe, in place of cq_start_consumer_with(). It fills in
// what the RDMA core would of the device, and sets `reports` and
// `after_receives`. By default, `connect` is cq_connect(), and each datagram
// gets an AH before `prepare`.
void cq_start_consumer_on_nic(const struct cq_consumer* consumer);

// Takes a RoCE QP from RESET to RTS. The device must have an interface.
void cq_connect(struct ib_qp* qp);

// Makes threads for a QP of the driver's own, whose WQEs all succeed.
void cq_nic_serve(struct cq_nic_qp* qp);

// ---- For the harness's firmware. An object is zero but for its number. ----

// Then set a CQ's `ring`, and the `ring` and `cq` of each of a QP's queues.
struct cq_nic_cq* cq_nic_create_cq(u32 number);
struct cq_nic_qp* cq_nic_create_qp(u32 number);
// These give null if there is none.
struct cq_nic_cq* cq_nic_find_cq(u32 number);
struct cq_nic_qp* cq_nic_find_qp(u32 number);
// There is one for each of the numbers 0 to 3. Clear it to destroy it.
struct cq_nic_queue* cq_nic_srq(u32 number);

// From here on, each call ignores a null QP or CQ.
void cq_nic_destroy_cq(struct cq_nic_cq* cq);
void cq_nic_destroy_qp(struct cq_nic_qp* qp);

// The moves to RTR (for CQ_RECV) and RTS (for both), to ERR, and to RESET.
void cq_nic_start(struct cq_nic_qp* qp, enum cq_side side);
void cq_nic_stop(struct cq_nic_qp* qp);
void cq_nic_reset(struct cq_nic_qp* qp);
// One of those, by the new state. Any other state changes nothing.
void cq_nic_modify(struct cq_nic_qp* qp, enum ib_qp_state state);
// RESET, which stands for INIT too; RTR, RTS or ERR.
enum ib_qp_state cq_nic_state(const struct cq_nic_qp* qp);

// Flushes a queue up to an index, which is a position modulo `modulus`. It does
// nothing to a queue that has not been stopped, or that has passed there.
void cq_nic_flush_to(struct cq_nic_qp* qp, enum cq_side side, u32 index,
                     u32 modulus);
// The same for the first WQE, if there is one. The driver does the rest.
void cq_nic_flush_one(struct cq_nic_qp* qp, enum cq_side side);
// Writes all the flush CQEs that are due, for a reply that comes after them.
void cq_nic_flush_now(struct cq_nic_qp* qp, enum cq_side side);

// ---- For the harness's registers. ----

// A doorbell, for a queue that is noticed by index; or for one that is woken.
void cq_nic_announce(struct cq_nic_queue* queue, u32 index, u32 modulus);
void cq_nic_wake(struct cq_nic_qp* qp, enum cq_side side);
// `has_unpolled` says whether the driver's index is behind cq->written. It is
// false if the NIC is not told that index.
void cq_nic_arm(struct cq_nic_cq* cq, bool has_unpolled);

// ---- For write_cqe(). ----

// Takes the CQ's next slot, which is cleared, and says if its lap is odd.
void* cq_nic_next_cqe(struct cq_nic_cq* cq, bool* is_odd_lap);

// For a failure that is told by an event, with no CQE. Its WQE is flushed too.
void cq_nic_keep_wqe(struct cq_nic_queue* queue, const struct cq_wqe* wqe);

// Breaks device-is-obeyed, for a rule of the harness's own NIC.
void cq_nic_require(bool holds, const char* clause);

#endif  // CQCHECK_KERNEL_GUEST_NIC_H_

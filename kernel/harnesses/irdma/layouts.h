// The layouts and state that all parts of the simulated irdma device share.

#ifndef CQCHECK_KERNEL_HARNESSES_IRDMA_LAYOUTS_H_
#define CQCHECK_KERNEL_HARNESSES_IRDMA_LAYOUTS_H_

// clang-format off
#include "drivers/infiniband/hw/irdma/main.h"
#include "drivers/infiniband/hw/irdma/icrdma_hw.h"
// clang-format on
#include "kernel/guest/nic.h"

#ifdef IRDMA_FEATURE_SRQ
#define HAS_GEN3 1
#else
#define HAS_GEN3 0
#endif

// A WQE is made of quanta. In it, as in a command or a CQE, the fourth word is
// the header, whose top bit says on which lap it is valid.
enum { QUANTUM = 32, HEADER = 3 };

static bool is_gen3;

static u64 valid_bit(const struct cq_ring* ring, u32 position) {
  return cq_is_odd_lap(ring, position) ? 0 : BIT_ULL(63);
}

static bool is_valid(const struct cq_ring* ring, u32 position) {
  const u64* words = cq_slot(ring, position);
  return (words[HEADER] & BIT_ULL(63)) == valid_bit(ring, position);
}

// irdma's own state for a CQ and a QP, kept in the generic NIC's `data`.
struct cq_extras {
  u64 context;
  u8 sequence, served;  // Of the last arm, and of the last that had an event.
  bool is_unacknowledged, is_held;
};

struct qp_extras {
  u64 context;
  // By enum cq_side: the codes that the next flush CQE has.
  u16 major_codes[2], minor_codes[2];
};

#define EXTRAS(kind, object) ((struct kind##_extras*)(object)->data)

#endif  // CQCHECK_KERNEL_HARNESSES_IRDMA_LAYOUTS_H_

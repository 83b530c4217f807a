// Every request is judged in the same few functions, so a clause and a function
// alone would let a known bug hide another. A tag says which sort of request a
// cause is about, and what its QP has been through.

#ifndef CQCHECK_KERNEL_RUN_CAUSE_TAGS_H_
#define CQCHECK_KERNEL_RUN_CAUSE_TAGS_H_

#include <string>

#include "kernel/run/cpu.h"
#include "kernel/run/requests.h"

namespace cq::kernel {

// Each `frame` is that of a CQ_TRAP_EVENT, which the monitor has just seen.

// Keeps what a later tag needs. `number` is what the monitor returned.
void NoteTraits(FlatLedger& ledger, const Frame& frame, int64_t number);

std::string TagOfEvent(const FlatLedger& ledger, const Frame& frame);

// Describes the oldest request that is owed something. The rest may only be
// waiting for it.
std::string TagOfHang(const FlatLedger& ledger);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_CAUSE_TAGS_H_

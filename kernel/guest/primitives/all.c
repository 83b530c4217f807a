// The kernel's primitives, as one unit, since its headers take seconds to read.
// Each file may use those before it. testing/primitives/ has their tests.

#define CQ_IN_STAND_IN 1

#define CQ_IN_PRIMITIVES 1

// clang-format off
#include "kernel/guest/primitives/contexts.c"
#include "kernel/guest/primitives/threads.c"
#include "kernel/guest/primitives/locks.c"
#include "kernel/guest/primitives/clock.c"
#include "kernel/guest/primitives/timers.c"
#include "kernel/guest/primitives/hrtimers.c"
#include "kernel/guest/primitives/waits.c"
#include "kernel/guest/primitives/wait_queues.c"
#include "kernel/guest/primitives/memory.c"
#include "kernel/guest/primitives/accesses.c"
#include "kernel/guest/primitives/cpus.c"
#include "kernel/guest/primitives/workers.c"
#include "kernel/guest/primitives/work.c"
#include "kernel/guest/primitives/softirqs.c"
#include "kernel/guest/primitives/rcu.c"
#include "kernel/guest/primitives/srcu.c"
#include "kernel/guest/primitives/slabs.c"
#include "kernel/guest/primitives/xarrays.c"
#include "kernel/guest/primitives/id_tables.c"
#include "kernel/guest/primitives/leaks.c"
#include "kernel/guest/primitives/logging.c"
#include "kernel/guest/primitives/library.c"
#include "kernel/guest/primitives/boot.c"
// clang-format on

// The boundary between kernel code and the checker: where things lie in memory,
// and what kernel code can ask for. C, C++ and assembly all include this.

#ifndef CQCHECK_KERNEL_GUEST_TRAPS_H_
#define CQCHECK_KERNEL_GUEST_TRAPS_H_

// Kernel code is not position-independent, so all of it lies below 2 GB.
// The checker's stack pointer and program counter, while kernel code runs.
#define CQ_GATE 0x20000000
// Not 0 if even the accesses that are not checked must trap.
#define CQ_TRACKING (CQ_GATE + 16)
// How many more times this step may go round a loop.
#define CQ_LOOPS_LEFT (CQ_GATE + 24)
// Which bits of the value that was last loaded are unset.
#define CQ_LOADED_UNSET (CQ_GATE + 32)
// Not 0 if barriers must trap.
#define CQ_REORDERS (CQ_GATE + 40)
// For each 16 bytes of code, how many words of stack its function takes.
#define CQ_FRAME_SIZES 0x20100000
// A byte for each function and line whose coverage is wanted.
#define CQ_MARKS 0x20400000
#define CQ_CODE 0x21000000
#define CQ_CODE_END 0x22000000
#define CQ_DATA 0x23000000
// The data begins with constants that the set-up works out. To read one is no
// scheduling point.
#define CQ_VARIABLES (CQ_DATA + 64)
// The distance between two CPUs' copies of data is a multiple of this.
#define CQ_PER_CPU_BYTES 8192
#define CQ_DATA_END 0x23200000
#define CQ_STACKS 0x24000000
#define CQ_HEAPS 0x25000000
#define CQ_HEAPS_END 0x29b00000
// Each undefined symbol gets a range of addresses from here, all unmapped.
#define CQ_UNMODELLED 0x32000000
#define CQ_UNMODELLED_STRIDE 0x10000
#define CQ_END 0x40000000
// This far above each byte of a state is the mask of its bits that are unset.
#define CQ_UNSET_OFFSET 0x1e000000

// Each thread needs a bit in a lock's word, and one in a set of duties. The
// set-up runs as one more thread, with this number.
#define CQ_MAX_THREADS 24

// The values of switch_at.
#define CQ_AT_LOCKS 0
#define CQ_AT_ATOMICS 1
#define CQ_AT_ACCESSES 2
#define CQ_AT_RACES 3
// An access may also never be a scheduling point, or not even be checked.
#define CQ_AT_NONE 4
#define CQ_AT_UNCHECKED 5

// What an access does. With none of these, it only needs the memory to exist.
#define CQ_READS 1
#define CQ_WRITES 2
#define CQ_UPDATES 4      // What it reads goes nowhere but back into memory.
#define CQ_FREES 8        // A variable's function returns.
#define CQ_ANYTHING 16    // It may read or write any memory at all.
#define CQ_IN_LOCK 32     // It is part of a lock's own working.
#define CQ_WILL_WRITE 64  // The access itself follows, and is a store.
// It is part of taking, or of dropping, one reference.
#define CQ_GETS 128
#define CQ_PUTS 256
// All counts from 1 to just below CQ_MOST_REFERENCES are alike to this load.
#define CQ_TESTS_SIGN 512
#define CQ_COPIES 1024      // It is a store, and CQ_TRAP_COPIES_UNSET follows.
#define CQ_PRIVATE 2048     // No other thread can reach the variable.
#define CQ_IN_HARNESS 4096  // A harness's access is a barrier too.
#define CQ_MOST_REFERENCES (1 << 30)

// What a barrier orders. The first two together make a full one.
#define CQ_ORDERS_STORES 1  // Earlier stores are seen before what follows.
#define CQ_ORDERS_LOADS 2   // Later loads are not made before it.
#define CQ_ORDERS_ALL 3
// Up to the next of these two, the thread runs the code of a device's register.
#define CQ_ENTERS_DEVICE 4
#define CQ_LEAVES_DEVICE 8

// How a copy or an atomic has written, and so how it can be delayed.
#define CQ_WROTE_BYTES 0
#define CQ_WROTE_SUM 1
#define CQ_WROTE_BITS 2
#define CQ_WROTE_AT_ONCE 3  // It has a result, so it is never delayed.

// The low bits of a node in the graph of dependencies, unless it is an
// instruction's.
#define CQ_NODE_PARAMETER 1
#define CQ_NODE_RESULT 2

// The traps at which a thread may be set aside. In the tree's code, the high
// half of an access's switch_at is its node in the graph of dependencies.
#define CQ_TRAP_ACCESS 0  // address, bytes, what it does, the least switch_at
#define CQ_TRAP_LOAD 1    // The same, without CQ_READS; returns the value.
#define CQ_TRAP_STORE 2   // The same, with the value, and then its mask.
#define CQ_TRAP_UPDATE 3  // A store of what a load with CQ_UPDATES gave.
// The arguments are a description, the function to show or 0, whether the
// thread spins, and whether the point is a stand-in's. Like a wait, it is a
// full barrier, less any CQ_ORDERS_* that is doubled and added to the last.
#define CQ_TRAP_POINT 4
#define CQ_TRAP_WAIT 5  // what, ready(), its argument, holders() or 0

#define CQ_TRAP_EXIT 6       // result
#define CQ_TRAP_SELF 7       // returns the thread's number
#define CQ_TRAP_CHOOSE 8     // name, names, count, the routine values or 0
#define CQ_TRAP_ALLOCATE 9   // bytes, CQ_FROM_*, whether it may leak, alignment
#define CQ_TRAP_FREE 10      // address, CQ_FROM_*; returns the object's own
#define CQ_TRAP_CHECK 11     // property, holds, clause, a tag or null
#define CQ_TRAP_WARN 12      // clause, whether a harness can expect it
#define CQ_TRAP_NOTE 13      // text
#define CQ_TRAP_GIVE_UP 14   // reason
#define CQ_TRAP_EVENT 15     // CQ_EVENT_*, a queue, two values
#define CQ_TRAP_LOCK 16      // address, CQ_LOCK_*, whether it is shared
#define CQ_TRAP_WORK 17      // the work that a worker starts, or 0 at its end
#define CQ_TRAP_CONTEXT 40   // returns CQ_CONTEXT_BYTES of the thread's own
#define CQ_TRAP_IN_TREE 41   // returns whether the tree called this primitive
#define CQ_TRAP_MADE_BY 59   // an address in an object; returns its CQ_FROM_*
#define CQ_TRAP_LEAKS 42     // the property that a leak breaks
#define CQ_TRAP_MISHAP 58    // returns whether a cq_tag_after() has come about
#define CQ_TRAP_CALLS_ON 43  // a spare thread that now has something to do
// A byte, or 0. The thread runs only while that holds its number plus 1.
#define CQ_TRAP_RUNS_ON 64

#define CQ_TRAP_PREEMPTS 68  // returns false after a cq_no_preemption()
// As CQ_TRAP_CHOOSE, but a second one in a step returns what the first did.
#define CQ_TRAP_CHOOSE_CPU 69

#define CQ_TRAP_CRASH 67    // clause
#define CQ_TRAP_BARRIER 65  // CQ_ORDERS_*
#define CQ_TRAP_WROTE 66    // CQ_WROTE_* of the latest write, its node

// Each goes with an access to the same bytes, in the same step.
#define CQ_TRAP_FILLS_UNSET 60   // address, bytes, the mask of each
#define CQ_TRAP_COPIES_UNSET 61  // address, bytes, the source
#define CQ_TRAP_USES_MEMORY 62   // address, bytes
#define CQ_TRAP_USES_UNSET 63    // the place in the code

// Only during the set-up.
#define CQ_TRAP_THREAD 18          // name, function, argument, CQ_THREAD_*
#define CQ_TRAP_PARAMETER 19       // a struct cq_parameter
#define CQ_TRAP_PROPERTY 20        // name, rule, situation
#define CQ_TRAP_SUMMARY 21         // text
#define CQ_TRAP_LEAVES_OUT 22      // text
#define CQ_TRAP_WATCH 23           // name, address, bytes
#define CQ_TRAP_WARNING_AT 24      // the address of a WARN's instruction
#define CQ_TRAP_EXPECT_WARNING 25  // function
#define CQ_TRAP_LINKS 26           // symbol; returns its address, if in use
#define CQ_TRAP_CONSUMER 27  // whether a device reports, CQ_SEES_*, requests
#define CQ_TRAP_DEFAULT_SEARCH 28  // settings
#define CQ_TRAP_RULE_OUT 29        // a property's name
#define CQ_TRAP_SWITCH_AT 30       // returns it
#define CQ_TRAP_PINS_WORK 31       // returns whether an item keeps its worker
#define CQ_TRAP_NO_PREEMPTION 50
#define CQ_TRAP_SHRINKS 51     // a constant's name, its value, the most allowed
#define CQ_TRAP_CAVEAT 52      // text
#define CQ_TRAP_ASSUMPTION 53  // a struct cq_assumption; returns whether kept
#define CQ_TRAP_WATCH_RING 54  // a struct cq_watched_ring
#define CQ_TRAP_ALSO_FUZZ 55   // settings
#define CQ_TRAP_LONG_RUNS 56
#define CQ_TRAP_TAG 57  // phrase; the address and bytes of a variable, or 0

// With this, a set of routine values may be empty.
#define CQ_NONE_ROUTINE (1L << 32)

#define CQ_CONTEXT_BYTES 40

// A wait's ready() may return this: it ends once every other thread is blocked.
// Its step must then make a choice. Of several, the last thread goes first.
#define CQ_IF_ALL_WAIT 2
// Or this: it may end now, but counts as blocked for the above. Its step too
// must make a choice.
#define CQ_AT_ANY_TIME 3

// With 0, an object may be freed by any call, or a call may free any object.
#define CQ_FROM_KMALLOC 1
#define CQ_FROM_VMALLOC 2
#define CQ_FROM_EITHER 3

#define CQ_LOCK_ACQUIRES 0
#define CQ_LOCK_RELEASES 1
#define CQ_LOCK_WAITS 2     // It finds the lock held, or its turn not come.
#define CQ_LOCK_INSPECTS 3  // The caller learns whether it is held.
#define CQ_LOCK_RESETS 4

#define CQ_THREAD_MUST_END 0
#define CQ_THREAD_DAEMON 1
#define CQ_THREAD_KTHREAD 2
#define CQ_THREAD_EARLY 3  // It has run until it waits, in the first state.
#define CQ_THREAD_SPARE 4  // It comes last, and waits for CQ_TRAP_CALLS_ON.

// The most requests in one run, and a number that no request has.
#define CQ_MAX_REQUESTS 4096
#define CQ_NO_REQUEST 0xffff

// Each is a call of the contract's monitor. A queue is 2 * QP + Side.
#define CQ_EVENT_POSTED 1  // signaled, traits; returns the number
#define CQ_EVENT_REFUSED 2
// The high half of its last value points to the name of its status.
#define CQ_EVENT_POLLED 3           // number, a WcStatus + 256 * CQ
#define CQ_EVENT_MODIFY_CALLED 4    // a QpState
#define CQ_EVENT_MODIFY_RETURNED 5  // a QpState, succeeded
#define CQ_EVENT_DRAIN_CALLED 6
#define CQ_EVENT_DRAIN_RETURNED 7  // whether it may have given up
#define CQ_EVENT_CREATED 8         // the send CQ, the receive CQ
#define CQ_EVENT_POLLED_REFUSED 9
#define CQ_EVENT_POLL_RETURNED 10  // budget, completions
#define CQ_EVENT_DESTROY_CALLED 11
#define CQ_EVENT_DESTROY_RETURNED 12
#define CQ_EVENT_ACCEPTED 13  // number, lane + 256 * the lanes it waits for
#define CQ_EVENT_USED 14      // number, whether it obeys a stop
#define CQ_EVENT_FINISHED 15  // number
#define CQ_EVENT_FAILED 16    // number
#define CQ_EVENT_FAULTED 17
#define CQ_EVENT_PREEMPTED 18
#define CQ_EVENT_STOPPED 19  // lanes
#define CQ_EVENT_DIED 20
#define CQ_EVENT_WROTE_CQE 21
#define CQ_EVENT_SHOWS_ERROR 22     // whether the QP is in ERR
#define CQ_EVENT_QUERIED_UNUSED 23  // whether its state is as it was left
#define CQ_EVENT_EMPTIED 24
#define CQ_EVENT_WOKEN 25
#define CQ_EVENT_SLEPT_FOR_EVER 26  // whether it slept on a flush
#define CQ_EVENT_ENTERED_SQD 27

// What the consumer can tell with its settings, beside posts and completions.
#define CQ_SEES_POLLS 1
#define CQ_SEES_SLEEP 2
#define CQ_SEES_CQES 4
#define CQ_SEES_STATES 8
#define CQ_SEES_RESETS 16

// A request's traits: one kind, and any of the bits.
#define CQ_KIND_RECV 0
#define CQ_KIND_WRITE 1
#define CQ_KIND_READ 2
#define CQ_KIND_SEND 3
#define CQ_KIND_ATOMIC 4
#define CQ_KIND_LOCAL 5
#define CQ_KIND_DATAGRAM 6
#define CQ_TRAIT_UNSIGNALED 8
#define CQ_TRAIT_FENCED 16
#define CQ_TRAIT_LONG 32  // It needs several packets.
#define CQ_TRAIT_FLAWED 64

#ifndef __ASSEMBLER__
// A number; or, with `names`, one of those; or, if `is_feature`, on or off.
struct cq_parameter {
  const char* name;
  const char* help;
  const char* const* names;
  int min;
  int max;
  int check_default;
  int fuzz_default;
  int is_feature;
  int was_zero;  // It is 0 in a trace that lacks it.
};

struct cq_watched_ring {
  const char* name;
  struct {
    const volatile void* address;
    unsigned long bytes;
  } produced, consumed, entries;
};

// The vendor has stated it; it follows from the driver; or nobody knows.
#define CQ_STATED 0
#define CQ_INFERRED 1
#define CQ_UNKNOWN 2

struct cq_assumption {
  const char* name;
  int evidence;
  const char* guarantee;
  const char* otherwise;
  const char* source;
};
#endif

#endif  // CQCHECK_KERNEL_GUEST_TRAPS_H_

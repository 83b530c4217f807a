// How the primitives stand in for the kernel's functions. Unlike a harness's
// definitions, these do not compile if the tree's prototype differs.
//
// A stand-in's own accesses are not checked, not even those of memcpy(). It
// must call cq_touch() or cq_touch_bytes() on any memory that its caller gives
// it.

#ifndef CQCHECK_KERNEL_GUEST_PRIMITIVES_STAND_IN_H_
#define CQCHECK_KERNEL_GUEST_PRIMITIVES_STAND_IN_H_

#include "kernel/guest/harness.h"

#define STAND_IN(type, name, parameters) \
  extern type(name) parameters;          \
  CQ_DEFINE(type, name, parameters)

// One more name for a stand-in, with the same prototype.
#define SAME_AS(name, target)              \
  extern typeof(cq_defined_##target) name; \
  CQ_ALIAS(name, target)

#define CONSTANT(type, name, ...) const type cq_##name asm(#name) = __VA_ARGS__

// Breaks no-warning, with this cause.
#define complain(clause) CQ_TRAP(WARN, clause, 0, 0, 0)

// Breaks no-warning if the tree's code has never set this field. The caller
// must go on to read it.
#define use_field(field) \
  (cq_touch(&(field)), CQ_TRAP(USES_MEMORY, &(field), sizeof(field), 0, 0))

// The address of a symbol that the linked code can reach, or null. To name it
// in C would itself make it reachable.
#define linked(symbol) ((void*)CQ_TRAP(LINKS, symbol, 0, 0, 0))

// Even a thread that is never preempted lets others run here.
#define give_way(what) CQ_TRAP(POINT, what, 0, 0, 0)
#define give_way_unordered(what) CQ_TRAP(POINT, what, 0, 0, 2 * CQ_ORDERS_ALL)

// Takes CQ_ORDERS_STORES or one of its kin.
void cq_barrier(int orders);

#define is_setting_up() (cq_self() == CQ_MAX_THREADS)

// Declares a bound that is 0 in a trace that lacks it.
#define declare_bound(name, help, max, for_check, for_fuzz) \
  cq_parameter(name, help, NULL, 0, max, for_check, for_fuzz, .was_zero = true)

#endif  // CQCHECK_KERNEL_GUEST_PRIMITIVES_STAND_IN_H_

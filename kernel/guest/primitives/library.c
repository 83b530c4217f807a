// The small things that every driver calls.

#include <linux/llist.h>
#include <linux/random.h>
#include <linux/refcount.h>

#include "kernel/guest/primitives/stand_in.h"

STAND_IN(void, get_random_bytes, (void* buffer, size_t bytes)) {
  cq_touch_bytes(buffer, bytes, 0);
  memset(buffer, 0, bytes);
}

CQ_IGNORE(__get_random_u32_below);

// The RDMA core's book-keeping, unless the harness compiles restrack.c and
// lib/xarray.c. A device that ib_alloc_device() did not make then needs
// rdma_restrack_init().
CQ_IGNORE(rdma_restrack_new);
CQ_IGNORE(rdma_restrack_set_name);
CQ_IGNORE(rdma_restrack_add);
CQ_IGNORE(rdma_restrack_del);
CQ_IGNORE(rdma_restrack_put);
CQ_IGNORE(rdma_restrack_parent_name);
CQ_IGNORE(rdma_restrack_begin_del);
CQ_IGNORE(rdma_restrack_commit_del);
CQ_IGNORE(rdma_restrack_abort_del);
CQ_IGNORE(rdma_rw_cleanup_mrs);
CQ_IGNORE(rdma_counter_bind_qp_auto);
CQ_IGNORE(rdma_counter_unbind_qp);

// In newer trees, a WARN with a message is this call.
CQ_DEFINE(void, __SCT__WARN_trap, (void)) {
  CQ_TRAP(WARN, "a WARN fires", true, 0, 0);
}

STAND_IN(void, refcount_warn_saturate,
         (refcount_t * count, enum refcount_saturation_type type)) {
  complain("a reference count is used after it reached 0");
  // The kernel then keeps the object for ever, and does not free it twice.
  CQ_TRAP(STORE, &count->refs, sizeof(count->refs), REFCOUNT_SATURATED,
          CQ_AT_NONE);
}

STAND_IN(bool, llist_add_batch,
         (struct llist_node * first, struct llist_node* last,
          struct llist_head* list)) {
  cq_barrier(CQ_ORDERS_STORES);
  before_access(list, sizeof(*list), true, CQ_AT_ATOMICS);
  cq_barrier(CQ_ORDERS_LOADS);
  cq_touch(last);
  last->next = list->first;
  list->first = first;
  return last->next == NULL;
}

STAND_IN(struct llist_node*, llist_reverse_order, (struct llist_node * rest)) {
  struct llist_node* reversed = NULL;
  while (rest != NULL) {
    before_access(rest, sizeof(*rest), true, CQ_AT_ACCESSES);
    swap(rest->next, reversed);
    swap(rest, reversed);
  }
  return reversed;
}

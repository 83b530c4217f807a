// Radix trees and ID allocators, on the tables of xarrays.c.

#include <linux/idr.h>
#include <linux/radix-tree.h>

#include "kernel/guest/primitives/stand_in.h"

STAND_IN(void*, radix_tree_lookup,
         (const struct radix_tree_root* tree, unsigned long index)) {
  begin_call((struct xarray*)tree);
  return entry_at((struct xarray*)tree, index);
}

STAND_IN(int, radix_tree_insert,
         (struct radix_tree_root * tree, unsigned long index, void* entry)) {
  if (lacks_memory(0)) {
    return -ENOMEM;
  }
  cq_barrier(CQ_ORDERS_STORES);
  if (cq_defined_radix_tree_lookup(tree, index) != NULL) {
    return -EEXIST;
  }
  put_entry(tree, index, entry);
  return 0;
}

STAND_IN(void*, radix_tree_delete,
         (struct radix_tree_root * tree, unsigned long index)) {
  cq_barrier(CQ_ORDERS_STORES);
  void* old = cq_defined_radix_tree_lookup(tree, index);
  put_entry(tree, index, NULL);
  return old;
}

STAND_IN(int, ida_alloc_range,
         (struct ida * ida, unsigned least, unsigned most, gfp_t flags)) {
  might_sleep_if(gfpflags_allow_blocking(flags));
  if (lacks_memory(flags)) {
    return -ENOMEM;
  }
  cq_barrier(CQ_ORDERS_STORES);
  begin_call(&ida->xa);
  unsigned id = least;
  while (find_slot(&ida->xa, id) != NULL) {
    ++id;
  }
  if (id > min_t(unsigned, most, INT_MAX)) {
    return -ENOSPC;
  }
  put_entry(&ida->xa, id, XA_ZERO_ENTRY);
  return id;
}

STAND_IN(void, ida_free, (struct ida * ida, unsigned id)) {
  if (cq_defined_radix_tree_delete(&ida->xa, id) == NULL) {
    complain("an ID is freed that is not allocated");
  }
}

STAND_IN(void, ida_destroy, (struct ida * ida)) {
  begin_call(&ida->xa);
  ida->xa.xa_head = NULL;
}

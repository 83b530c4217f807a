// The cache of nodes that the tree's own lib/xarray.c needs. A node is never
// freed, and allocating one never fails.

#include <linux/slab.h>
#include <linux/xarray.h>

#include "kernel/guest/harness.h"

static const char node_cache;
const void* const cq_node_cache asm("radix_tree_node_cachep") = &node_cache;

CQ_DEFINE(void*, kmem_cache_alloc_lru,
          (const void* cache, struct list_lru* lru, gfp_t flags)) {
  if (cache != &node_cache) {
    cq_give_up("kmem_cache_alloc_lru() is defined only for an xarray's nodes");
  }
  struct xa_node* node = (void*)CQ_TRAP(ALLOCATE, sizeof(*node), 0, 0, 0);
  memset(node, 0, sizeof(*node));
  INIT_LIST_HEAD(&node->private_list);
  return node;
}
CQ_ALIAS(kmem_cache_alloc_lru_noprof, kmem_cache_alloc_lru);

// The xarray hands a node to RCU just before it unlinks it. A grace period that
// began in between would be a finding, but not the driver's. So nodes are never
// freed.
void radix_tree_node_rcu_free(struct rcu_head* head) {}

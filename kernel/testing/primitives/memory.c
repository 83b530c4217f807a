// Scenarios for the allocators.

static void allocate_two(void) {
  struct item* first = block = kzalloc(sizeof(*first), GFP_KERNEL);
  if (first == NULL) {
    return;
  }
  published = kzalloc(sizeof(*first), GFP_KERNEL);
  if (published == NULL && !flag) {
    return;
  }
  kfree(published);
  kfree_rcu(first, rcu);
}

static void follow_new(gfp_t flags) {
  int** pointer = kmalloc(sizeof(*pointer), GFP_KERNEL | __GFP_NOFAIL | flags);
  const int* target = READ_ONCE(*pointer);
  count = target != NULL ? *target : 0;
}

DO(use_unchecked, item = kzalloc(sizeof(*item), GFP_KERNEL); use())
DO(leak_on_failure, allocate_two(); cq_check_leaks())
DO(free_on_failure, flag = true; leak_on_failure())
DO(follow_garbage, follow_new(0))
DO(follow_zero, follow_new(__GFP_ZERO))
DO(kfree_virtual, block = vmalloc(8); kfree(block))
DO(vfree_slab, block = kmalloc(8, GFP_KERNEL); vfree(block))
DO(kfree_either, block = kvmalloc(2 * PAGE_SIZE, GFP_KERNEL); kfree(block))
DO(log_freed, free_item(); dump_stack();
   pr_warn_ratelimited("%d\n", READ_ONCE(item)->value))
DO(free_matching, block = vmalloc(8); vfree(block); block = vmalloc(8);
   kvfree(block))
DO(check_alignment, block = kmalloc(8, GFP_KERNEL);
   block = kmalloc(1024, GFP_KERNEL); WARN_ON((long)READ_ONCE(block) % 1024))

static void revive_count(void) {
  static refcount_t references;
  refcount_inc(&references);
  BUG_ON(refcount_dec_and_test(&references));
}

static void kvfree_locked(size_t bytes) {
  block = kvmalloc(bytes, GFP_KERNEL);
  spin_lock(&lock);
  kvfree(block);
  spin_unlock(&lock);
}

DO(kvfree_small, kvfree_locked(8))
DO(kvfree_large, kvfree_locked(4 * PAGE_SIZE))

struct kmem_cache* caches[2];

static void construct(void* object) { *(int*)object = 7; }

static void take_object(int cache) {
  block = kmem_cache_alloc(caches[cache], GFP_KERNEL | __GFP_NOFAIL);
  WARN_ON((long)READ_ONCE(block) % 256 != 0 || READ_ONCE(*(int*)block) == 8);
}

DO(make_caches, caches[0] = kmem_cache_create("first", 8, 256, 0, construct);
   caches[1] = kmem_cache_create("second", 8, 256, 0, NULL))
DO(use_cache, take_object(0); kmem_cache_free(caches[0], block); take_object(0);
   kfree(block); kmem_cache_destroy(caches[0]))
DO(take_blank, take_object(1))
DO(destroy_busy, take_object(0); kmem_cache_destroy(caches[0]))
DO(mix_caches, take_object(0); kmem_cache_free(caches[1], block))
DO(use_destroyed, kmem_cache_destroy(caches[0]); take_object(0))

static const struct scenario memory_scenarios[] = {
    {"kvfree-small", kvfree_small},
    {"kvfree-large", kvfree_large},
    {"revived-count", revive_count},
    {"unchecked", use_unchecked},
    {"leak", leak_on_failure, NULL, cq_watch_for_leaks},
    {"no-leak", free_on_failure, NULL, cq_watch_for_leaks},
    {"garbage", follow_garbage},
    {"zeroed", follow_zero},
    {"kfree-virtual", kfree_virtual},
    {"vfree-slab", vfree_slab},
    {"kfree-either", kfree_either},
    {"logged-after-free", log_freed},
    {"matching-frees", free_matching},
    {"aligned", check_alignment},
    {"cache", use_cache, NULL, make_caches},
    {"cache-blank", take_blank, NULL, make_caches},
    {"cache-busy", destroy_busy, NULL, make_caches},
    {"cache-mixed", mix_caches, NULL, make_caches},
    {"cache-destroyed", use_destroyed, NULL, make_caches},
    {},
};

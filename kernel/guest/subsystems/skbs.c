// Linear socket buffers, and their queues. An skb's data begins unset, there
// are no clones, and a queue operation is one step.

#include <linux/skbuff.h>
#include <net/dst.h>

#include "kernel/guest/harness.h"

// An skb and its data are one allocation, which has no room for fragments.
struct sk_buff* __alloc_skb(unsigned bytes, gfp_t gfp, int flags, int node) {
  const size_t shared_bytes = offsetof(struct skb_shared_info, frags);
  bytes = ALIGN(bytes, sizeof(long));
  struct sk_buff* skb = kzalloc(sizeof(*skb) + bytes + shared_bytes, gfp);
  if (skb != NULL) {
    skb->head = skb->data = (u8*)(skb + 1);
    skb->end = bytes;
    cq_make_uninitialised(skb->head, bytes);
    skb->users = (refcount_t)REFCOUNT_INIT(1);
  }
  return skb;
}

// Its other parameters, and its name, differ between trees.
CQ_DEFINE(void, kfree_skb_reason, (struct sk_buff * skb)) {
  if (skb == NULL) {
    return;
  }
  cq_touch(skb);
  if (skb->users.refs.counter == 1 || refcount_dec_and_test(&skb->users)) {
    skb_dst_drop(skb);
    if (skb->destructor != NULL) {
      skb->destructor(skb);
    }
    kfree(skb);
  }
}
CQ_ALIAS(consume_skb, kfree_skb_reason);

CQ_DEFINE(void, sk_skb_reason_drop, (struct sock * sock, struct sk_buff* skb)) {
  cq_defined_kfree_skb_reason(skb);
}

void* skb_put(struct sk_buff* skb, unsigned bytes) {
  cq_touch(skb);
  BUG_ON(bytes > skb_tailroom(skb));
  return __skb_put(skb, bytes);
}

void* skb_push(struct sk_buff* skb, unsigned bytes) {
  cq_touch(skb);
  BUG_ON(bytes > skb_headroom(skb));
  return __skb_push(skb, bytes);
}

void* skb_pull(struct sk_buff* skb, unsigned bytes) {
  cq_touch(skb);
  return skb_pull_inline(skb, bytes);
}

void skb_scrub_packet(struct sk_buff* skb, bool changes_namespace) {
  cq_touch(skb);
  if (changes_namespace) {
    skb->mark = 0;
  }
  skb_dst_drop(skb);
}

// A queue's own lock is not taken: each operation is one step.
void skb_queue_tail(struct sk_buff_head* queue, struct sk_buff* skb) {
  cq_yield("skb_queue_tail");
  cq_touch(queue);
  cq_touch(skb);
  __skb_queue_tail(queue, skb);
}

struct sk_buff* skb_dequeue(struct sk_buff_head* queue) {
  cq_yield("skb_dequeue");
  cq_touch(queue);
  return __skb_dequeue(queue);
}

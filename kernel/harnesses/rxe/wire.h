// The NIC and the wire. Packets keep their order. The local end's requests, and
// the answers to them, may be lost.

#ifndef CQCHECK_KERNEL_HARNESSES_RXE_WIRE_H_
#define CQCHECK_KERNEL_HARNESSES_RXE_WIRE_H_

#include "kernel/harnesses/rxe/peer.h"

enum { DIRECT_POLLER = 2 };  // As the consumer numbers it.

static struct sk_buff_head in_nic;
static bool nic_is_slow;
static int losses;
static int drops;
static int outages;
static bool is_cut;

static bool is_lost(const char* choice) {
  is_cut = is_cut || happens("cut", &outages);
  if (is_cut) {
    note_silence();
    return true;
  }
  if (!happens(choice, &losses)) {
    return false;
  }
  may_miss_nak = true;
  if (peer_has_failed()) {
    note_silence();
  }
  return true;
}

static void leave_host(struct sk_buff* skb) {
  skb_orphan(skb);
  skb_dst_drop(skb);
}

static noinline void transmit(void* skb) {
  leave_host(skb);
  if ((headers_of(skb).mask & RXE_REQ_MASK) && is_lost("request_lost")) {
    kfree_skb(skb);
    return;
  }
  peer_receives(skb);
}

int ip_local_out(struct net* net, struct sock* sock, struct sk_buff* skb) {
  if (skb->dev == peer.interface) {
    leave_host(skb);
    __skb_queue_tail(&peer_output, skb);
    return 0;
  }
  cq_yield("ip_local_out");
  if (headers_of(skb).mask & RXE_REQ_MASK) {
    cq_uses(request_in(skb));
    if (has_datagrams()) {
      cq_finished(request_in(skb));
    }
    if (happens("dropped", &drops)) {
      // The driver may send it again, or give up.
      cq_may_fail(request_in(skb), IB_WC_LOC_QP_OP_ERR);
      kfree_skb(skb);
      return NET_XMIT_DROP;
    }
  }
  if (nic_is_slow) {
    __skb_queue_tail(&in_nic, skb);
  } else {
    transmit(skb);
  }
  return 0;
}

static bool has_packet(void* queue) { return !skb_queue_empty(queue); }

// Handlers are counted only if something waits for the wire to empty, since the
// count is one more race to search.
static bool counts_handlers;
static int handlers_running;

static void handle_next(struct sk_buff_head* queue, void (*handler)(void*)) {
  if (counts_handlers) {
    ++handlers_running;
  }
  cq_softirq(handler, __skb_dequeue(queue));
  if (counts_handlers) {
    --handlers_running;
  }
}

static bool wire_is_idle(void* unused) {
  return handlers_running == 0 && !has_packet(&in_nic) &&
         !has_packet(&arriving);
}

static bool nic_is_sending;

static bool nic_is_idle(void* unused) {
  return !nic_is_sending && !has_packet(&in_nic);
}

// The peer runs in the NIC's thread, so nothing may modify it meanwhile.
static void await_nic(void) {
  if (nic_is_slow) {
    cq_await("the NIC empties", nic_is_idle, NULL);
  }
}

static void nic(void* unused) {
  for (;;) {
    cq_await("sends a packet", has_packet, &in_nic);
    nic_is_sending = true;
    handle_next(&in_nic, transmit);
    nic_is_sending = false;
  }
}

static noinline void receive(void* skb) {
  struct rxe_pkt_info packet = headers_of(skb);
  if (!(packet.mask & RXE_REQ_MASK) && is_lost("response_lost")) {
    kfree_skb(skb);
    return;
  }
  note_arrival(&packet);
  cq_deliver(local.interface, skb);
}

static void net_rx(void* unused) {
  for (;;) {
    cq_await("a packet arrives", has_packet, &arriving);
    handle_next(&arriving, receive);
  }
}

static void peer_consumer(void* unused) {
  for (;;) {
    cq_await("sends a message", peer_may_send, NULL);
    peer_sends_message();
  }
}

static void peer_reader(void* unused) {
  for (;;) {
    cq_await("sends a READ", peer_may_read, NULL);
    peer_sends_read();
  }
}

static int (*driver_post_recv)(struct ib_qp*, const struct ib_recv_wr*,
                               const struct ib_recv_wr**);

static bool is_peer_eager;

// The peer learns of a receive once its post has returned, as with credits.
// With eager_peer, it may send as soon as the queue shows the receive.
static int post_recv(struct ib_qp* qp, const struct ib_recv_wr* list,
                     const struct ib_recv_wr** bad) {
  int count = 0;
  for (const struct ib_recv_wr* wr = list; wr != NULL; wr = wr->next) {
    count += cq_request_of(wr->wr_id) != NULL;
  }
  const bool is_watched = is_peer_eager && count > 0 && qp->srq == NULL &&
                          cq_consumer_setting("posters") == 1;
  if (is_watched) {
    posting_index = &to_rqp(qp)->rq.queue->buf->producer_index;
    index_before_post = *posting_index;
  }
  const int error = driver_post_recv(qp, list, bad);
  if (error == 0 && count > 0) {
    cq_yield("tells the peer");
    receives_posted += count;
  }
  if (is_watched) {
    posting_index = NULL;
    index_before_post = 0;
  }
  return error;
}

static void start_wire(void) {
  is_peer_eager = cq_parameter(
      "eager_peer", "The peer may send before a receive's post has returned",
      NULL, 0, 1, false, false, .is_feature = true, .was_zero = true);
  losses = cq_bound("losses", "Packets that the wire may lose", 0, 4, 0, 2);
  drops = cq_bound("drops", "Packets that the NIC may refuse", 0, 4, 0, 1);
  outages = cq_feature("outage", "The wire may be cut for good", false, true);
  nic_is_slow = cq_feature("slow_nic", "The NIC holds each packet for any time",
                           false, true);
  const int early_timers = cq_early_timers(0, 1);
  const int failed_allocations = cq_failing_allocations(0, 0);
  lacks_memory = failed_allocations > 0;
  may_miss_nak = early_timers + failed_allocations + drops > 0;
  may_run_out = early_timers + failed_allocations + drops + losses > RETRIES;
  cq_leaves_out("Packets that are reordered, doubled or damaged");
  __skb_queue_head_init(&in_nic);
  cq_daemon("net_rx", net_rx, NULL);
  if (nic_is_slow) {
    cq_daemon("nic", nic, NULL);
  }
}

static void start_peer(void) {
  cq_leaves_out(
      "Requests of the peer, but for empty READs, and SENDs that fill a "
      "receive");
  // The direct poller sleeps, so timeouts pass while a packet is on its way.
  if (cq_consumer_setting("poller") == DIRECT_POLLER) {
    may_miss_nak = may_run_out = true;
    cq_caveat("With the direct poller, any request may run out of retries.");
  }
  if (cq_consumer_setting("resets") > 0 && has_datagrams()) {
    cq_caveat("No datagram is on the wire during a RESET.");
  }
  if (cq_consumer_setting("resets") > 0 && nic_is_slow) {
    cq_caveat("After a RESET, the NIC empties before the QP is connected.");
  }
  counts_handlers = cq_consumer_setting("destroy") ||
                    (has_datagrams() && cq_consumer_setting("resets") > 0);
  if (cq_consumer_setting("receives")) {
    driver_post_recv = local.device->ops.post_recv;
    local.device->ops.post_recv = post_recv;
    cq_daemon("peer", peer_consumer, NULL);
  }
  if (inbound_reads > 0) {
    cq_daemon("peer_reader", peer_reader, NULL);
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_RXE_WIRE_H_

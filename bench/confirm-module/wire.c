// Takes the guest's own IPv4 packets as they leave, for the scenario to deliver
// or to lose.

#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/udp.h>
#include <net/dst.h>

#include "confirm.h"

static struct sk_buff_head held;
static bool is_holding;
static __be16 port;

// TCP's header has its ports at the same offsets as UDP's.
static bool is_watched(const struct sk_buff* packet) {
  return udp_hdr(packet)->source == port || udp_hdr(packet)->dest == port;
}

static unsigned take(void* unused, struct sk_buff* packet,
                     const struct nf_hook_state* state) {
  if (!READ_ONCE(is_holding) || !is_watched(packet)) {
    return NF_ACCEPT;
  }
  skb_orphan(packet);
  // Its route leads back to this host, and is used again on the way in.
  skb_dst_force(packet);
  skb_queue_tail(&held, packet);
  return NF_STOLEN;
}

static const struct nf_hook_ops hook = {
    .hook = take, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_OUT};

int start_wire(void) {
  skb_queue_head_init(&held);
  return nf_register_net_hook(&init_net, &hook);
}

void stop_wire(void) { nf_unregister_net_hook(&init_net, &hook); }

void watch_port(u16 number) { port = htons(number); }

void hold_packets(bool holds) {
  WRITE_ONCE(is_holding, holds);
  skb_queue_purge(&held);
}

bool wire_has_packet(void) { return !skb_queue_empty_lockless(&held); }

struct sk_buff* next_packet(void) {
  if (!eventually(wire_has_packet())) {
    note("no-packet");
  }
  return skb_dequeue(&held);
}

static void receive(void* argument) {
  struct sk_buff* packet = argument;
  if (packet == NULL) {
    return;
  }
  rcu_read_lock_bh();
  packet->dev = dev_get_by_name_rcu(&init_net, "dummy0");
  packet->protocol = htons(ETH_P_IP);
  packet->pkt_type = PACKET_HOST;
  skb_reset_mac_header(packet);
  netif_receive_skb(packet);
  rcu_read_unlock_bh();
}

void deliver(struct sk_buff* packet) { receive(packet); }
void deliver_elsewhere(struct sk_buff* packet) { elsewhere(receive, packet); }
void lose(struct sk_buff* packet) { kfree_skb(packet); }

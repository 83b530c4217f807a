// An IPv4 network, for the harness of a driver that sends UDP packets. The
// harness is the wire: it defines ip_local_out(), and delivers what it likes.

#ifndef CQCHECK_KERNEL_GUEST_NETWORK_H_
#define CQCHECK_KERNEL_GUEST_NETWORK_H_

#include <linux/netdevice.h>
#include <linux/skbuff.h>
#include <rdma/ib_verbs.h>

// In cq_setup() only. Each new Ethernet interface has an address of its own,
// and a route to all the others. An RDMA device that is bound to one has that
// address as its only GID.
struct net_device* cq_add_interface(void);

// The way from any interface to `destination`, for ib_modify_qp().
struct rdma_ah_attr cq_path_to(const struct net_device* destination);

// The attributes that a move to INIT, RTR or RTS must set, on the way up.
int cq_mask_for(const struct ib_qp* qp, enum ib_qp_state state);

// Gives the UDP tunnel a packet that ip_local_out() was given. Call it with
// soft interrupts off, after skb_orphan() and skb_dst_drop().
void cq_deliver(struct net_device* destination, struct sk_buff* skb);

#endif  // CQCHECK_KERNEL_GUEST_NETWORK_H_

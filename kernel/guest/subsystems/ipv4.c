// Interfaces, routes, and UDP sockets, of which one may be a tunnel. The
// harness defines ip_local_out().

#include <linux/etherdevice.h>
#include <linux/version.h>
#include <net/route.h>
#include <net/udp_tunnel.h>

#include "kernel/guest/harness.h"
#include "kernel/guest/network.h"

enum { MAX_INTERFACES = 4, FIRST_ADDRESS = 0xc0000201 };  // 192.0.2.1

struct interface {
  struct net_device device;
  struct rtable route;
  u8 mac[ETH_ALEN];
};

static struct interface* interfaces[MAX_INTERFACES];
static int interface_count;
static struct sock* tunnel;
static udp_tunnel_encap_rcv_t tunnel_receive;

// The set-up's own allocations must not fail, whatever the driver's do.
static void* allocate_for_good(size_t bytes) {
  return kzalloc(bytes, GFP_KERNEL | __GFP_NOFAIL);
}

static int* references_to(struct dst_entry* route) {
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
  return &route->__rcuref.refcnt.counter;
#else
  return &route->__refcnt.counter;
#endif
}

struct net_device* cq_add_interface(void) {
  if (interface_count == MAX_INTERFACES) {
    cq_give_up("the harness adds more than 4 interfaces");
  }
  struct interface* interface = allocate_for_good(sizeof(*interface));
  struct net_device* device = &interface->device;
  interfaces[interface_count++] = interface;
  interface->mac[0] = 2;
  interface->mac[ETH_ALEN - 1] = interface_count;
  device->ifindex = interface_count;
  device->dev_addr = interface->mac;
  device->addr_len = ETH_ALEN;
  device->mtu = ETH_DATA_LEN;
  device->hard_header_len = ETH_HLEN;
  device->state = BIT(__LINK_STATE_START) | BIT(__LINK_STATE_PRESENT);
  device->dev_refcnt = (refcount_t)REFCOUNT_INIT(1);
  *references_to(&interface->route.dst) = 1;
  interface->route.dst.dev = device;
  return device;
}

static union ib_gid gid_of(const struct net_device* device) {
  union ib_gid gid;
  ipv6_addr_set_v4mapped(htonl(FIRST_ADDRESS + device->ifindex - 1),
                         (struct in6_addr*)&gid);
  return gid;
}

struct rdma_ah_attr cq_path_to(const struct net_device* destination) {
  struct rdma_ah_attr path = {.type = RDMA_AH_ATTR_TYPE_ROCE,
                              .port_num = 1,
                              .ah_flags = IB_AH_GRH,
                              .grh.dgid = gid_of(destination)};
  ether_addr_copy(path.roce.dmac, destination->dev_addr);
  return path;
}

struct rtable* ip_route_output_flow(struct net* net, struct flowi4* flow,
                                    const struct sock* sock) {
  if (flow->flowi4_oif < 1 || flow->flowi4_oif > interface_count) {
    return ERR_PTR(-ENETUNREACH);
  }
  struct rtable* route = &interfaces[flow->flowi4_oif - 1]->route;
  ++*references_to(&route->dst);
  return route;
}

void dst_release(struct dst_entry* route) {
  if (route != NULL) {
    --*references_to(route);
  }
}

void __ip_select_ident(struct net* net, struct iphdr* header, int segments) {}

CQ_DEFINE(int, ip6_local_out, (void* net, void* sock, struct sk_buff* skb)) {
  kfree_skb(skb);
  return -ENETUNREACH;
}

// Nothing ever happens to an interface.
int register_netdevice_notifier(struct notifier_block* notifier) { return 0; }

int sock_create_kern(struct net* net, int family, int type, int protocol,
                     struct socket** made) {
  struct socket* socket = kzalloc(sizeof(*socket), GFP_KERNEL);
  struct sock* sock = kzalloc(sizeof(*sock), GFP_KERNEL);
  if (socket == NULL || sock == NULL) {
    kfree(socket);
    kfree(sock);
    return -ENOMEM;
  }
  sock->sk_refcnt = (refcount_t)REFCOUNT_INIT(1);
  socket->sk = sock;
  *made = socket;
  return 0;
}

int kernel_sock_shutdown(struct socket* socket, enum sock_shutdown_cmd how) {
  cq_touch(socket);
  return 0;
}

void sk_free(struct sock* sock) { kfree(sock); }

void sock_release(struct socket* socket) {
  cq_touch(socket);
  sock_put(socket->sk);
  kfree(socket);
}

int udp_sock_create4(struct net* net, struct udp_port_cfg* port,
                     struct socket** made) {
  const int error = sock_create_kern(net, AF_INET, SOCK_DGRAM, 0, made);
  tunnel = error == 0 ? (*made)->sk : NULL;
  return error;
}

// Its second parameter is a socket in some trees, and a sock in others.
CQ_DEFINE(void, setup_udp_tunnel_sock,
          (struct net * net, void* socket, struct udp_tunnel_sock_cfg* use)) {
  tunnel_receive = use->encap_rcv;
}

void cq_deliver(struct net_device* destination, struct sk_buff* skb) {
  if (tunnel_receive == NULL) {
    cq_give_up("a packet is delivered, and no UDP tunnel has been set up");
  }
  skb->dev = destination;
  __skb_pull(skb, skb_transport_offset(skb));
  tunnel_receive(tunnel, skb);
}

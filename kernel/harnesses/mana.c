// Runs mana_ib's UD and GSI QPs from its probe to its removal, over the generic
// NIC. The rings and interrupts are those of the Ethernet driver's gdma_main.c.
// The harness stands in for that driver's probe and command channel. It leaves
// out the Ethernet ports, and user QPs, which alone can be RC.
//
// cqcheck-source: drivers/infiniband/hw/mana/ah.c if present
// cqcheck-source: drivers/infiniband/hw/mana/cq.c if present
// cqcheck-source: drivers/infiniband/hw/mana/device.c if present
// cqcheck-source: drivers/infiniband/hw/mana/main.c if present
// cqcheck-source: drivers/infiniband/hw/mana/mr.c if present
// cqcheck-source: drivers/infiniband/hw/mana/qp.c if present
// cqcheck-source: drivers/infiniband/hw/mana/wr.c if present
// cqcheck-source: drivers/net/ethernet/microsoft/mana/gdma_main.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
//
// clang-format off
// cqcheck-extern: mana_ib_probe mana_ib_remove in drivers/infiniband/hw/mana/device.c
// cqcheck-shrink: EQ_SIZE in drivers/infiniband/hw/mana/mana_ib.h
// clang-format on

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 3, 0)
#error The harness mana needs Linux 7.3 or later. In 6.12, mana has no kernel QPs.
#else

#include <net/mana/mana_auxiliary.h>
// hw_channel.h needs the types of the header above.
#include <net/mana/hw_channel.h>

#include "kernel/guest/network.h"
#include "kernel/harnesses/mana/firmware.h"

int mana_ib_probe(struct auxiliary_device* device,
                  const struct auxiliary_device_id* id);
void mana_ib_remove(struct auxiliary_device* device);

static struct gdma_context context;
static struct mana_adev auxiliary = {.mdev = &context.mana_ib};

// ---- Removal, which is also the response to a dead device. ----

static bool must_remove, is_unloaded;

static void handle_death(void) { must_remove = true; }
static void unload(void) { is_unloaded = true; }
static bool is_true(void* flag) { return *(bool*)flag; }

static void remove_device(void* unused) {
  cq_await("removes the device", is_true, &must_remove);
  mana_ib_remove(&auxiliary.adev);
}

CQ_DEFINE(void, ib_unregister_device, (void)) {
  cq_await("waits for the consumer to go", is_true, &is_unloaded);
}

CQ_IGNORE(unregister_netdevice_notifier);

// ---- In place of the Ethernet driver's probe. ----

CQ_DEFINE(struct net_device*, mana_get_primary_netdev,
          (struct mana_context * ethernet, u32 port,
           netdevice_tracker* tracker)) {
  netdev_hold(ethernet->ports[port], tracker, GFP_ATOMIC);
  return ethernet->ports[port];
}

static int irq_of(struct gdma_context* unused, int vector) { return vector; }

static void make_context(void) {
  static const struct cq_registers doorbells = {.write = write_doorbell};
  static const struct gdma_bus_ops bus = {.bus_name = "pci",
                                          .msix_virq = irq_of};
  static const struct hw_channel_context channel = {.max_req_msg_size = SZ_4K};
  static struct mana_context ethernet = {.num_ports = 1};
  static struct gdma_queue* cq_table[MAX_CQS];
  ethernet.ports[0] = cq_add_interface();
  context = (struct gdma_context){
      .dev = &cq_add_pci_device(ARRAY_SIZE(eqs))->dev,
      .bus_ops = &bus,
      .max_num_queues = 1,
      .num_msix_usable = ARRAY_SIZE(eqs),
      .max_num_cqs = MAX_CQS,
      .cq_table = cq_table,
      .db_page_base = cq_add_registers(SZ_4K, &doorbells),
      .db_page_size = SZ_4K,
      .hwc.driver_data = (void*)&channel,
      .mana.driver_data = &ethernet,
      .mana_ib = {&context, .dev_id.type = GDMA_DEVICE_MANA_IB}};
  xa_init(&context.irq_contexts);
  mutex_init(&context.gic_mutex);
  mutex_init(&context.eq_test_event_mutex);
}

// ---- The set-up. ----

static const struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .write_qp_event = write_qp_event,
    .handle_death = handle_death,
    .flushes = CQ_FLUSHES_ON_REQUEST,
    .reset_keeps_positions = true,
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "The vendor's series for kernel RC flushes in "
                             "software right after the reply."},
        [CQ_RESET_STOPS] =
            {CQ_INFERRED, "The driver frees the rings right after the reply."},
        [CQ_ERROR_STOPS] =
            {CQ_STATED,
             "A comment in v7 of the vendor's series for kernel RC."},
        [CQ_DEATH_STOPS] = {CQ_INFERRED,
                            "The driver hands back the GSI QP's sends, and "
                            "tells the device nothing."},
        [CQ_ARM_SEES_UNPOLLED] = {CQ_INFERRED,
                                  "The doorbell has the driver's position, and "
                                  "the driver never reports a missed event."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_UNKNOWN,
            "None. The handler warns of an event whose CQ is gone."}}};

static void declare_assumptions(void) {
  eq_has_room = cq_assumption(
      "eq-has-room", CQ_INFERRED, "An EQ is never nearly full",
      "write a throttle event, which names no CQ, in place of a CQ's",
      "An EQ has 2,048 entries, and a CQ writes one each time that it is "
      "armed.");
  rearming_works = cq_assumption("rearming-works", CQ_UNKNOWN,
                                 "A CQ can be armed twice at one position",
                                 "ignore the second doorbell",
                                 "None. The vendor's patch 'Make kernel CQ "
                                 "arming robust' avoids doing so.");
  reset_keeps_positions = cq_assumption(
      "reset-keeps-positions", CQ_UNKNOWN,
      "A RESET drops a ring's WQEs, and does not rewind it", "rewind the ring",
      "None. The driver keeps its positions, and rdma-core's provider does "
      "not.");
  err_is_silent = cq_assumption(
      "err-is-silent", CQ_UNKNOWN, "A move to ERR writes no CQE",
      "write an error CQE for the oldest receive",
      "None. rdma-core has a code for a receive ring that is not empty when it "
      "is disabled.");
}

static void declare_searches(void) {
  static const char* const searches[] = {
      "wrs=3 qp_type=ud",
      "wrs<=2 modify_to_err=true",
      "wrs<=1 drain=true",
      "wrs<=2 receives=false unsignaled=true",
      "wrs<=1 receives=false signal_all=true",
      "wrs<=2 more_lengths=2 sges=2",
      "wrs<=2 bad_lkeys=true",
      "wrs<=2 failures=1",
      "wrs<=2 sges=2 malformed=true lists=true",
      "wrs=4 depth=2",
      "wrs<=2 depth=128 scattered=true",
      "wrs<=2 resets=1",
      "wrs<=1 resets=1 poller=own",
      "wrs<=1 destroy=true",
      "wrs<=2 destroy=true poller=direct",
      "wrs<=2 qps=2 receives=false destroy=true poller=direct",
      "wrs<=2 frees=true more_lengths=1 empty=false",
      "wrs<=2 poller=softirq",
      "wrs<=2 poller=own",
      "wrs<=2 posters=2",
      "wrs<=2 posters=2 qps=2",
      "wrs=3 qps=2 receives=false handler_posts=true poller=softirq",
      "wrs<=2 shared_cq=false",
      "wrs=0 spares=true destroy=true",
      "wrs=0 spares=true destroy=true failed_commands=1",
      "wrs<=1 faults=1 events=true destroy=true poller=direct",
      "wrs<=2 death=true",
      "wrs=3 receives=false death=true poller=own",
      "wrs<=1 receives=false death=true destroy=true poller=own",
      "wrs<=1 receives=false removal=true poller=own",
      "wrs=0 removal=true destroy=true",
  };
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
  // The driver soon stalls with unsignaled sends.
  cq_also_fuzz(
      "wrs=2048 depth=128 more_lengths=8 resets=0 unsignaled=false "
      "scattered=true");
  cq_also_fuzz("wrs=2048 depth=16 resets=0 unsignaled=false poller=direct");
}

// Tags keep a bug that needs one of these settings from hiding other bugs.
static void tag_causes(void) {
  if (cq_consumer_setting("posters") > cq_consumer_setting("qps")) {
    cq_tag_causes("with two posters");
  } else if (cq_consumer_setting("signal_all")) {
    cq_tag_causes("with sq_sig_all");
  } else if (cq_consumer_setting("unsignaled")) {
    cq_tag_causes("with unsignaled sends");
  } else if (must_remove) {
    cq_tag_causes("with a removal");
  } else if (cq_consumer_setting("resets") > 0) {
    cq_tag_causes("with RESETs");
  }
}

void cq_setup(void) {
  cq_summary("The tree's own mana_ib, on a simulated NIC");
  cq_leaves_out(
      "The command channel, the Ethernet ports, and user QPs, which alone can "
      "be RC");
  must_remove = cq_feature(
      "removal", "The driver may be removed from a live device", false, false);
  if (cq_feature("scattered", "DMA allocations of more than one page all fail",
                 false, false)) {
    cq_limit_coherent_memory(PAGE_SIZE);
  }
  cq_shrink(EQ_SIZE, MANA_PAGE_SIZE);
  cq_start_nic(&nic);
  declare_assumptions();
  make_context();
  cq_require_success("mana_ib_probe()", mana_ib_probe(&auxiliary.adev, NULL));
  struct mana_ib_dev* device = dev_get_drvdata(&auxiliary.adev.dev);
  cq_start_consumer_on_nic(&(struct cq_consumer){
      .device = &device->ib_dev,
      .unload = unload,
      .lacks_rc = true,
      .first_search = "receives=true drain=false",
      .own_searches = true,
      // The CQ pool would grow for ever, since mana never sets ib_cq.cqe.
      .lacks = CQ_REMOTE_KEYS | CQ_FENCED_READS | CQ_IMMEDIATES | CQ_ATOMICS |
               CQ_REGISTRATIONS | CQ_SRQ | CQ_QUERIES | CQ_LIVE_MODIFY |
               CQ_POOL | CQ_INLINE});
  declare_searches();
  tag_causes();
  cq_daemon("removal", remove_device, NULL);
}

#endif

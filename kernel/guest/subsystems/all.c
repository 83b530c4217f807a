// The subsystems around a verbs driver, the device kit and the generic NIC, as
// one unit, since their headers take seconds to read.

#define CQ_IN_PRIMITIVES 1

// clang-format off
#include "kernel/guest/subsystems/platform.c"
#include "kernel/guest/subsystems/xarray_nodes.c"
#include "kernel/guest/subsystems/skbs.c"
#include "kernel/guest/subsystems/ipv4.c"
#include "kernel/guest/subsystems/rdma_devices.c"
#include "kernel/guest/device/firmware.c"
#include "kernel/guest/device/registers.c"
#include "kernel/guest/device/dma.c"
#include "kernel/guest/device/interrupts.c"
#include "kernel/guest/device/pci.c"

// The NIC's steps are those of a harness.
#undef CQ_IN_PRIMITIVES
#define CQ_IN_PRIMITIVES 0
#include "kernel/guest/nic/rings.c"
#include "kernel/guest/nic/rules.c"
#include "kernel/guest/nic/watches.c"
#include "kernel/guest/nic/cqs.c"
#include "kernel/guest/nic/qps.c"
#include "kernel/guest/nic/engine.c"
#include "kernel/guest/nic/searches.c"
#include "kernel/guest/nic/start.c"
// clang-format on

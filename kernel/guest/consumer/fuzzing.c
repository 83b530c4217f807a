// The further settings to which `fuzz` gives a share of its time.

// These turn on what the defaults leave off.
static const char* const short_settings[] = {
    "frees=true posters=2 poller=softirq shared_cq=false",
    "qps=2 srq=true poller=own queries=2 live_modify=true inlines=true",
    "qp_type=ud poller=direct spares=true signal_all=true",
    "handler_posts=true frees=true cq_pool=true sqd=true",
};

// Long runs, unless the harness lacks CQ_FULL_QUEUES or CQ_DEEP_QUEUES. IPoIB,
// NVMe and NFS have 128 requests or commands by default; iSER and QP1's receive
// queue have 512. With no drain and no RESET, no ring of the second has an
// entry to spare. The last wraps small rings often, and then tears them down.
static const char* const long_settings[] = {
    "wrs=2048 depth=128 more_lengths=8 resets=0",
    "wrs=4096 depth=512 more_lengths=8 resets=0 drain=false shared_cq=false "
    "poller=softirq switch_at=locks",
    "wrs=512 depth=8 qps=2 resets=1 frees=true inlines=true",
};

static void also_fuzz(const char* words) {
  char kept[128];
  if (*without_lacking(words, "", kept, sizeof(kept)) != '\0') {
    cq_also_fuzz(kept);
  }
}

// All the buffers of a run must fit in one thread's heap.
static u32 longest_allowed(void) {
  return cq_has_long_runs() ? SZ_512K / set.wrs : U32_MAX;
}

// The heap must also hold a command for each flushed request, as in hns.
enum { MOST_LATE_POSTS = 512 };

static void declare_fuzzing(void) {
  // A software driver's harness has a peer, which may not cope with these.
  const bool is_hardware = harness.reports == CQ_HARDWARE_DEVICE;
  for (int i = 0; is_hardware && i < ARRAY_SIZE(short_settings); ++i) {
    also_fuzz(short_settings[i]);
  }
  for (int i = 0; is_hardware && i < ARRAY_SIZE(long_settings); ++i) {
    if (is_able(CQ_FULL_QUEUES | CQ_DEEP_QUEUES)) {
      also_fuzz(long_settings[i]);
    }
  }
  if (cq_has_long_runs()) {
    cq_long_runs();
    cq_caveat(
        "With over 16 requests, no length is tried that is over 512 KiB "
        "divided by `wrs`, and a poster stops after 512 on a QP that has left "
        "RTS.");
  }
}

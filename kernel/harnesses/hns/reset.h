// The Ethernet driver's part in a reset of the device, in the order of
// hclge_reset(): it tells the RoCE driver that the device goes down, disables
// commands, resets the hardware, counts that, and has the driver unload.

static enum { RUNS, IS_ANNOUNCED, HAS_NO_COMMANDS, IS_OVER } reset_stage;
static bool is_found_dead;

static bool is_resetting(struct hnae3_handle* unused) {
  return reset_stage != RUNS || cq_device_is_dead();
}

static bool lacks_commands(struct hnae3_handle* unused) {
  return reset_stage >= HAS_NO_COMMANDS || cq_device_is_dead();
}

static bool is_hardware_resetting(struct hnae3_handle* unused) {
  return cq_device_is_dead() && reset_stage != IS_OVER;
}

static unsigned long count_resets(struct hnae3_handle* unused) {
  return reset_stage == IS_OVER;
}

static const struct hnae3_ae_ops ethernet_ops = {
    .ae_dev_resetting = is_resetting,
    .get_cmdq_stat = lacks_commands,
    .get_hw_reset_stat = is_hardware_resetting,
    .ae_dev_reset_cnt = count_resets};
static struct hnae3_ae_algo ethernet_driver = {.ops = &ethernet_ops};
static struct hnae3_handle handle = {.ae_algo = &ethernet_driver};

int hns_roce_hw_v2_reset_notify(struct hnae3_handle* handle,
                                enum hnae3_reset_notify_type type);

// In a global reset, the driver is told only after the hardware has stopped.
static void begin_reset(void) {
  if (!cq_maybe("global_reset")) {
    reset_stage = IS_ANNOUNCED;
    hns_roce_hw_v2_reset_notify(&handle, HNAE3_DOWN_CLIENT);
    cq_yield("disables commands");
    reset_stage = HAS_NO_COMMANDS;
  }
}

// The rest of a reset never returns, so the daemon rebuild() runs it.
static void end_reset(void) { is_found_dead = true; }

static bool has_found_death(void* unused) { return is_found_dead; }

static void rebuild(void* unused) {
  cq_await("handles the reset", has_found_death, NULL);
  if (reset_stage == RUNS) {
    hns_roce_hw_v2_reset_notify(&handle, HNAE3_DOWN_CLIENT);
    cq_yield("waits for the hardware");
  }
  reset_stage = IS_OVER;
  cq_yield("unloads the driver");
  hns_roce_hw_v2_reset_notify(&handle, HNAE3_UNINIT_CLIENT);
}

static bool is_never(void* unused) { return false; }

// The real function unregisters the device, which waits for every consumer.
CQ_DEFINE(void, hns_roce_exit, (void)) {
  cq_await("waits for the consumer to go", is_never, NULL);
}

// ---- Time. The driver reads it only while it polls for the reset's end. ----

static bool ends_in_time;
static ktime_t now;

static bool is_over(void* unused) { return reset_stage == IS_OVER; }

CQ_DEFINE(ktime_t, ktime_get, (void)) { return now; }

static void await_reset(void) {
  might_sleep();
  cq_yield("sleeps");
  if (!ends_in_time && cq_maybe("times_out")) {
    now += 60 * NSEC_PER_SEC;
  } else {
    cq_await("waits for the reset", is_over, NULL);
  }
}

CQ_DEFINE(void, usleep_range_state, (void)) { await_reset(); }

CQ_DEFINE(void, msleep, (void)) {
  might_sleep();
  cq_yield("sleeps");
}

CQ_IGNORE(rdma_user_mmap_disassociate);

static void start_ethernet_driver(void) {
  ends_in_time = cq_assumption(
      "reset-ends-in-time", CQ_INFERRED,
      "A reset is over before a command that waits for it gives up",
      "go on running after the driver has given up",
      "hns_roce_v2_cmd_hw_resetting() waits for a second, and a destroy then "
      "frees the memory whatever the result.");
  cq_daemon("reset", rebuild, NULL);
}

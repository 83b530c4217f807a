// Forces one order of a race, by pausing a CPU at a function's entry or return.
// This changes none of the driver's code or data.

#include <linux/kprobes.h>

#include "confirm.h"

enum state { OFF, ARMED, PAUSED, OVER };

static atomic_t state;
static struct kretprobe probe;
static bool pauses_on_return;
static unsigned long object_start, object_bytes;

static bool is_in_object(unsigned long address) {
  return object_start == 0 || address - object_start < object_bytes;
}

static void spin(void) {
  if (smp_processor_id() == 0 ||
      atomic_cmpxchg(&state, ARMED, PAUSED) != ARMED) {
    return;
  }
  const ktime_t end = ktime_add_ms(ktime_get(), 2 * PATIENCE_MS);
  while (is_paused() && ktime_before(ktime_get(), end)) {
    cpu_relax();
  }
  atomic_cmpxchg(&state, PAUSED, OVER);
}

static int on_entry(struct kretprobe_instance* call,
                    struct pt_regs* registers) {
  const bool matches = is_in_object(regs_get_kernel_argument(registers, 0));
  call->data[0] = matches;
  if (matches && !pauses_on_return) {
    spin();
  }
  return 0;
}

static int on_return(struct kretprobe_instance* call,
                     struct pt_regs* registers) {
  if (pauses_on_return &&
      (call->data[0] || is_in_object(regs_return_value(registers)))) {
    spin();
  }
  return 0;
}

static void arm(const char* function, const void* object, bool on_its_return) {
  pauses_on_return = on_its_return;
  object_start = (unsigned long)object;
  object_bytes = ksize(object);
  probe = (struct kretprobe){.kp.symbol_name = function,
                             .entry_handler = on_entry,
                             .handler = on_return,
                             .data_size = 1};
  if (register_kretprobe(&probe) == 0) {
    atomic_set(&state, ARMED);
  } else {
    note("no-%s", function);
  }
}

void pause_before(const char* function, const void* object) {
  arm(function, object, /*on_its_return=*/false);
}

void pause_after(const char* function, const void* object) {
  arm(function, object, /*on_its_return=*/true);
}

bool is_paused(void) { return atomic_read(&state) == PAUSED; }

bool reaches_pause(void) {
  if (atomic_read(&state) != OFF && !eventually(is_paused())) {
    note("no-pause");
  }
  return is_paused();
}

void resume(void) {
  if (atomic_xchg(&state, OFF) != OFF) {
    unregister_kretprobe(&probe);
  }
}

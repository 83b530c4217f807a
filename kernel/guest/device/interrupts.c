// request_irq() and its kin. Each interrupt has a thread, so its handler never
// runs beside itself.

#include <linux/interrupt.h>

#include "kernel/guest/device.h"
#include "kernel/guest/primitives/stand_in.h"

static struct line {
  irq_handler_t handler, threaded_handler;
  void* cookie;
  int irq;
  u8 disables;
  bool exists, is_requested, is_raised, is_running, wakes_thread;
} lines[8];

static struct line* find_line(int irq) {
  for (int i = 0; i < ARRAY_SIZE(lines); ++i) {
    if (lines[i].exists && lines[i].irq == irq) {
      return &lines[i];
    }
  }
  return NULL;
}

static bool is_pending(void* argument) {
  const struct line* line = argument;
  return line->is_raised && line->disables == 0;
}

static void call_handler(void* argument) {
  struct line* line = argument;
  line->wakes_thread =
      line->handler == NULL ||
      line->handler(line->irq, line->cookie) == IRQ_WAKE_THREAD;
}

// In the set-up the handler runs at once, since a probe may wait for an
// interrupt and the set-up cannot block.
void cq_interrupt(int irq) {
  struct line* line = find_line(irq);
  if (line == NULL || !line->is_requested || cq_device_is_dead()) {
    return;
  }
  if (is_setting_up() && line->disables == 0 &&
      line->threaded_handler == NULL && !irqs_disabled()) {
    cq_hardirq(call_handler, line);
  } else {
    line->is_raised = true;
  }
}

// The line stays masked while a threaded handler runs, as with IRQF_ONESHOT.
static void serve_line(void* argument) {
  struct line* line = argument;
  for (;;) {
    cq_await("interrupts", is_pending, line);
    line->is_raised = false;
    line->is_running = true;
    cq_hardirq(call_handler, line);
    if (line->wakes_thread && line->threaded_handler != NULL) {
      line->threaded_handler(line->irq, line->cookie);
    }
    line->is_running = line->wakes_thread = false;
  }
}

static struct line* add_line(int irq) {
  struct line* line = lines;
  while (line->exists && line < &lines[ARRAY_SIZE(lines) - 1]) {
    ++line;
  }
  if (line->exists || !is_setting_up()) {
    cq_give_up("at most 8 interrupts can be requested, first in the set-up");
  }
  *line = (struct line){.irq = irq, .exists = true};
  cq_daemon("irq", serve_line, line);
  return line;
}

STAND_IN(int, request_threaded_irq,
         (unsigned irq, irq_handler_t handler, irq_handler_t threaded_handler,
          unsigned long flags, const char* name, void* cookie)) {
  might_sleep();
  cq_yield("requests an interrupt");
  struct line* line = find_line(irq) ?: add_line(irq);
  if (line->is_requested) {
    cq_give_up("two handlers cannot share an interrupt");
  }
  line->handler = handler;
  line->threaded_handler = threaded_handler;
  line->cookie = cookie;
  line->disables = (flags & IRQF_NO_AUTOEN) != 0;
  line->is_requested = true;
  return 0;
}

static bool is_between_handlers(void* line) {
  return line == NULL || !((struct line*)line)->is_running;
}

// An interrupt whose handler has not begun may still come afterwards.
STAND_IN(void, synchronize_irq, (unsigned irq)) {
  might_sleep();
  cq_await("waits for an interrupt's handler", is_between_handlers,
           find_line(irq));
}

// Warns and returns null unless the interrupt has been requested.
static struct line* requested_line(int irq) {
  cq_yield("changes an interrupt");
  struct line* line = find_line(irq);
  if (line == NULL || !line->is_requested) {
    complain("an interrupt is used that is not requested");
    return NULL;
  }
  return line;
}

STAND_IN(const void*, free_irq, (unsigned irq, void* cookie)) {
  struct line* line = requested_line(irq);
  if (line != NULL && line->cookie != cookie) {
    complain("free_irq() is given another cookie than request_irq() was");
  } else if (line != NULL) {
    line->is_requested = line->is_raised = false;
    cq_defined_synchronize_irq(irq);
  }
  return NULL;
}

STAND_IN(void, disable_irq_nosync, (unsigned irq)) {
  struct line* line = requested_line(irq);
  if (line != NULL) {
    ++line->disables;
  }
}

STAND_IN(void, disable_irq, (unsigned irq)) {
  cq_defined_disable_irq_nosync(irq);
  cq_defined_synchronize_irq(irq);
}

STAND_IN(void, enable_irq, (unsigned irq)) {
  struct line* line = requested_line(irq);
  if (line != NULL && line->disables == 0) {
    complain("an interrupt is enabled more often than disabled");
  } else if (line != NULL) {
    --line->disables;
  }
}

// A handler may run on any CPU.
CQ_IGNORE(__irq_apply_affinity_hint);
CQ_IGNORE(cpumask_local_spread);

// SRCU. As with RCU, a grace period may end as soon as the readers that it
// began with have left.

#include <linux/srcu.h>

#include "kernel/guest/primitives/stand_in.h"

enum { MAX_SECTIONS = 4 };

// The read-side sections that each thread is in.
static struct srcu_section {
  struct srcu_struct* domain;
  u32 awaited_by;  // A set of threads.
} srcu_sections[(CQ_MAX_THREADS + 1) * MAX_SECTIONS];

// This skips the set-up's sections.
#define for_each_section(section)                    \
  for (struct srcu_section* section = srcu_sections; \
       section < srcu_sections + thread_count * MAX_SECTIONS; ++section)

// Faults unless the domain is initialised and has not been cleaned up.
static void reach_domain(const char* what, struct srcu_struct* domain) {
  cq_yield(what);
  cq_touch(domain);
  cq_touch((char*)domain->sda);
}

STAND_IN(int, init_srcu_struct_generic, (struct srcu_struct * domain)) {
  cq_touch(domain);
  domain->sda = (void*)domain;
  return 0;
}
#undef init_srcu_struct
SAME_AS(init_srcu_struct, init_srcu_struct_generic);

STAND_IN(void, cleanup_srcu_struct, (struct srcu_struct * domain)) {
  reach_domain("cleanup_srcu_struct", domain);
  may_sleep();
  for_each_section(section) {
    if (section->domain == domain) {
      complain("an srcu_struct is cleaned up while it has a reader");
      return;
    }
  }
  domain->sda = NULL;
}

// An index is 0 or 1, and tells a section from its neighbours.
static int index_of(const struct srcu_section* section) {
  return (section - srcu_sections) % 2;
}

// The thread's first section in the domain with this index; -1 matches any.
static struct srcu_section* own_section(const struct srcu_struct* domain,
                                        int index) {
  for (int i = 0; i < MAX_SECTIONS; ++i) {
    struct srcu_section* section = &srcu_sections[cq_self() * MAX_SECTIONS + i];
    if (section->domain == domain &&
        (index < 0 || index_of(section) == index)) {
      return section;
    }
  }
  return NULL;
}

STAND_IN(int, __srcu_read_lock, (struct srcu_struct * domain)) {
  reach_domain("srcu_read_lock", domain);
  struct srcu_section* section = own_section(NULL, -1);
  if (section == NULL) {
    cq_give_up("a thread is in over 4 SRCU read-side sections");
  }
  section->domain = domain;
  return index_of(section);
}

STAND_IN(void, __srcu_read_unlock, (struct srcu_struct * domain, int index)) {
  reach_domain("srcu_read_unlock", domain);
  struct srcu_section* own = own_section(domain, index);
  // srcu_up_read() may end another thread's.
  if (own == NULL) {
    for_each_section(section) {
      own = section->domain == domain && index_of(section) == index ? section
                                                                    : own;
    }
  }
  if (own == NULL) {
    complain("an SRCU read-side section ends that never began");
  } else {
    memset(own, 0, sizeof(*own));
  }
}

static long awaited_sections(void* unused) {
  long set = 0;
  for_each_section(section) {
    if (section->awaited_by & BIT(cq_self())) {
      set |= BIT((section - srcu_sections) / MAX_SECTIONS);
    }
  }
  return set;
}

static bool have_sections_ended(void* unused) {
  return awaited_sections(NULL) == 0;
}

STAND_IN(void, synchronize_srcu, (struct srcu_struct * domain)) {
  reach_domain("synchronize_srcu", domain);
  may_sleep();
  for_each_section(section) {
    if (section->domain == domain) {
      section->awaited_by |= BIT(cq_self());
    }
  }
  CQ_TRAP(WAIT, "a grace period ends", have_sections_ended, NULL,
          awaited_sections);
  cq_touch(domain);
}
SAME_AS(synchronize_srcu_expedited, synchronize_srcu);

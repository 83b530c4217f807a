// Scenarios for RCU.

static void read_published(void) {
  const struct item* seen = rcu_dereference_raw(published);
  if (seen != NULL) {
    (void)READ_ONCE(seen->value);
  }
}

static void read_too_soon(void) {
  const struct item* seen = rcu_dereference_raw(published);
  rcu_read_lock();
  if (seen != NULL) {
    (void)READ_ONCE(seen->value);
  }
  rcu_read_unlock();
}

static void free_by_head(struct rcu_head* head) {
  free_item();
  raise_flag();
}

DO(read_in_section, rcu_read_lock(); read_published(); rcu_read_unlock())
DO(read_under_lock, spin_lock(&lock); read_published(); spin_unlock(&lock))
DO(read_for_ever, while (READ_ONCE(published)) read_in_section())
DO(unpublish, RCU_INIT_POINTER(published, NULL))
DO(free_at_once, unpublish(); free_item())
DO(free_after_grace, unpublish(); synchronize_rcu(); free_item())
DO(free_by_rcu, unpublish(); kfree_rcu(item, rcu))
DO(free_by_callback, unpublish(); call_rcu(&item->rcu, free_by_head);
   rcu_barrier(); expect_flag())
DO(grace_is_no_barrier, call_rcu(&item->rcu, free_by_head); synchronize_rcu();
   expect_flag())

static void call_back_alone(struct rcu_head* head) { run_alone(); }
static struct rcu_head heads[3];
DO(call_first, call_rcu(&heads[0], call_back_alone))
DO(call_others, call_rcu(&heads[1], call_back_alone);
   call_rcu(&heads[2], call_back_alone))

DEFINE_SRCU(domain);
struct srcu_struct other_domain;

static void read_in_domain(struct srcu_struct* chosen, void (*action)(void)) {
  const int index = srcu_read_lock(chosen);
  action();
  srcu_read_unlock(chosen, index);
}

DO(nap_and_read, nap(); read_published())
DO(read_sleepably, read_in_domain(&domain, nap_and_read))
DO(read_elsewhere, read_in_domain(&other_domain, read_published))
DO(make_domain, init_srcu_struct(&other_domain))
DO(free_after_srcu, unpublish(); synchronize_srcu(&domain); free_item())
DO(synchronize_inside, read_in_domain(&domain, free_after_srcu))
DO(clean_up_domain, cleanup_srcu_struct(&other_domain))
DO(clean_up_inside, read_in_domain(&other_domain, clean_up_domain))
DO(clean_up_after, read_elsewhere(); clean_up_domain())

DO(mistake_index, srcu_read_unlock(&domain, !srcu_read_lock(&domain)))

static const struct scenario rcu_scenarios[] = {
    {"rcu-no-grace", read_in_section, free_at_once},
    {"rcu-grace", read_in_section, free_after_grace},
    {"rcu-spinlock", read_under_lock, free_after_grace},
    {"rcu-no-section", read_published, free_after_grace},
    {"rcu-late-section", read_too_soon, free_after_grace},
    {"rcu-busy-reader", read_for_ever, free_after_grace},
    {"rcu-kfree", read_in_section, free_by_rcu},
    {"rcu-kfree-no-section", read_published, free_by_rcu},
    {"rcu-barrier", read_in_section, free_by_callback},
    {"rcu-no-barrier", grace_is_no_barrier},
    {"rcu-one-caller", call_others},
    {"rcu-two-callers", call_first, call_others},
    {"srcu-grace", read_sleepably, free_after_srcu},
    {"srcu-other-domain", read_elsewhere, free_after_srcu, make_domain},
    {"srcu-is-not-rcu", read_sleepably, free_after_grace},
    {"srcu-inside", synchronize_inside},
    {"srcu-blank", read_elsewhere},
    {"srcu-cleaned-up", clean_up_after, NULL, make_domain},
    {"srcu-busy", clean_up_inside, NULL, make_domain},
    {"srcu-wrong-index", mistake_index},
    {},
};

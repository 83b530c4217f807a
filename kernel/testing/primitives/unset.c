// Uninitialised memory, on the heap and on the stack.

struct record {
  u8 tag;  // A hole follows.
  u32 number;
  u32 low : 3;
  u32 middle : 9;
  u32 high : 20;
  unsigned long flags;
  atomic_t users;
  u8 bytes[40];
};

struct pair {
  u8 tag;
  u32 number;
};

struct record* record;
struct record spare_record;

// The optimiser must not know what memory holds.
DO(new_record, record = kmalloc(sizeof(*record), GFP_KERNEL | __GFP_NOFAIL);
   barrier())
DO(test_number, barrier(); if (record->number == 7) nap())
DO(test_tag, barrier(); if (record->tag == 7) nap())
DO(test_low, barrier(); if (record->low == 1) nap())
DO(test_middle, barrier(); if (record->middle == 1) nap())
DO(test_high, barrier(); if (record->high > 4) nap())
DO(set_number, record->number = 0x5a5a5a5a)
DO(set_and_test, set_number(); test_number())
DO(set_fields, record->low = count; record->high = count; barrier();
   ++record->high; test_low(); test_high())
DO(test_neighbour, set_fields(); test_middle())
DO(copy_record, record->tag = 1; barrier(); spare_record = *record;
   record = &spare_record)
DO(test_copied_tag, copy_record(); test_tag())
DO(test_copied_number, copy_record(); test_number())
DO(copy_field, spare_record.number = record->number; record = &spare_record)
DO(test_copied_field, copy_field(); test_number())
DO(store_decision, count = record->number == 7 ? 3 : 9)
DO(count_on_garbage, ++record->number; test_number())
DO(set_flag_bit, __set_bit(1, &record->flags); record->flags |= 1 << 20;
   barrier(); WARN_ON(!(record->flags & 1 << 20)))
DO(test_flag_bit, if (test_and_set_bit(1, &record->flags)) nap())
DO(count_user, atomic_inc(&record->users))
DO(set_and_count_user, atomic_set(&record->users, 0); count_user())
DO(index_by_tag, count = spare_record.bytes[record->tag % 32])
DO(await_number, await(); test_number())
DO(hand_over_number, set_number(); finish())
DO(set_number_later, nap(); set_number())
DO(test_number_later, nap(); nap(); test_number())

static void move_bytes(int tested) {
  memset(record->bytes, 1, 20 + count);
  memmove(record->bytes + 1, record->bytes, 30 + count);
  memmove(record->bytes, record->bytes + 2, 30 + count);
  barrier();
  WARN_ON(record->bytes[tested] == 7);
}

DO(test_moved_byte, move_bytes(18))
DO(test_byte_beyond, move_bytes(19))
DO(compare_bytes, memset(record->bytes, 0, 8);
   flag = memcmp(record->bytes, spare_record.bytes, 8 + count))
DO(compare_more_bytes, count = 1; barrier(); compare_bytes())

// The compiler tests both at once.
static void test_if_valid(void) {
  record->tag = count;
  barrier();
  const u32 number = record->number;
  if (record->tag == 1 && number > 7) {
    nap();
  }
}

noinline void take_number(int number) { WRITE_ONCE(count, number); }

noinline int number_if_flag(void) {
  int number;
  if (READ_ONCE(flag)) {
    number = READ_ONCE(count);
  }
  return number;
}

noinline void fill_if_flag(struct record* out) {
  out->tag = 0;
  if (READ_ONCE(flag)) {
    out->number = 0;
  }
}

noinline struct pair half_a_pair(void) {
  struct pair pair;
  pair.tag = READ_ONCE(count);
  return pair;
}

noinline void take_pair(struct pair pair) { WARN_ON(pair.tag == 7); }

static void test_local(void) {
  int error;
  if (READ_ONCE(flag)) {
    error = 0;
  }
  if (error != 0) {
    nap();
  }
}

static void test_guarded_local(void) {
  const bool is_valid = READ_ONCE(flag);
  int number;
  if (is_valid) {
    number = READ_ONCE(count);
  }
  nap();
  if (is_valid && number == 7) {
    nap();
  }
}

static void test_filled(void) {
  struct record local;
  fill_if_flag(&local);
  WARN_ON(local.number == 7);
}

static void test_array(void) {
  int numbers[8];
  numbers[READ_ONCE(count) & 7] = 1;
  WARN_ON(numbers[READ_ONCE(flag)] == 7);
}

static void lend_local(void) {
  struct record local;
  WRITE_ONCE(record, &local);
  finish();
  wait_event(waiters, smp_load_acquire(&flag));
  test_number();
}

DO(fill_loan, await(); record->number = 0; smp_wmb(); raise_flag();
   wake_up(&waiters))
DO(return_loan, await(); raise_flag(); wake_up(&waiters))
DO(return_local, take_number(number_if_flag()))
DO(pass_number, take_number(record->number))
DO(pass_pair, take_pair(half_a_pair()))

DO(test_room, if (count + 100 - record->tag < 0) nap())
DO(new_item, item = kmalloc(sizeof(*item), GFP_KERNEL | __GFP_NOFAIL))
DO(test_new_rwsem, init_rwsem(&item->rwsem);
   WARN_ON(rwsem_is_locked(&item->rwsem) || rwsem_is_contended(&item->rwsem)))
DO(delete_blank, timer_delete_sync(&item->timer))
DO(lock_blank, spinlock_t local; spin_lock(&local); spin_unlock(&local))

static const struct scenario unset_scenarios[] = {
    {"unset-field", test_number, NULL, new_record},
    {"set-to-garbage", set_and_test, NULL, new_record},
    {"set-bit-fields", set_fields, NULL, new_record},
    {"unset-bit-field", test_neighbour, NULL, new_record},
    {"copied-set", test_copied_tag, NULL, new_record},
    {"copied-unset", test_copied_number, NULL, new_record},
    {"copied-field", copy_field, NULL, new_record},
    {"copied-field-used", test_copied_field, NULL, new_record},
    {"unset-decision", store_decision, NULL, new_record},
    {"unset-count", count_on_garbage, NULL, new_record},
    {"set-flag", set_flag_bit, NULL, new_record},
    {"unset-flag", test_flag_bit, NULL, new_record},
    {"set-atomic", set_and_count_user, NULL, new_record},
    {"unset-atomic", count_user, NULL, new_record},
    {"unset-index", index_by_tag, NULL, new_record},
    {"unset-argument", pass_number, NULL, new_record},
    {"set-in-time", await_number, hand_over_number, new_record},
    {"set-too-late", set_number_later, test_number_later, new_record},
    {"moved-set", test_moved_byte, NULL, new_record},
    {"moved-unset", test_byte_beyond, NULL, new_record},
    {"compared-set", compare_bytes, NULL, new_record},
    {"compared-unset", compare_more_bytes, NULL, new_record},
    {"speculated", test_if_valid, NULL, new_record},
    {"set-local", test_local, NULL, raise_flag},
    {"unset-local", test_local, raise_flag},
    {"guarded-local", test_guarded_local, raise_flag},
    {"set-result", return_local, NULL, raise_flag},
    {"unset-result", return_local},
    {"set-by-callee", test_filled, NULL, raise_flag},
    {"unset-by-callee", test_filled, raise_flag},
    {"set-element", test_array},
    {"unset-element", test_array, raise_flag},
    {"set-loan", lend_local, fill_loan},
    {"unset-loan", lend_local, return_loan},
    {"half-a-pair", pass_pair},
    {"unset-carry", test_room, NULL, new_record},
    {"set-rwsem", test_new_rwsem, NULL, new_item},
    {"unset-work", cancel_blank, NULL, new_item},
    {"unset-timer", delete_blank, NULL, new_item},
    {"unset-lock", lock_blank},
    {},
};

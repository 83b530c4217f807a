# shellcheck shell=bash
# The verdicts of primitives_driver.c's scenarios, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${tree?}" "${kernel?}"  # The caller sets these.

cp -R "$here"/testing/primitives{,_driver.c} "$tree/drivers/infiniband"
cp "$here/testing/primitives_harness.c" primitives.c

# Each row has a scenario with any settings, the properties that it breaks, and
# words of the cause.
expect_verdicts() {
  local settings violated text words
  while IFS='|' read -r settings violated text; do
    read -r -a words <<<"scenario=$settings"
    read -r violated <<<"$violated"
    exits $((${#violated} > 0)) "$cqcheck" check primitives.c "${kernel[@]}" \
      "${words[@]/#/--set=}" --max-time 1m
    found "$violated"
    says "${text# }"
  done
}

expect_verdicts <<'END'
doorbell
early-doorbell              | no-warning | in write_register
cpu-address                 | memory-safe | a bus address that is not mapped
low-half                    | memory-safe | a bus address that is not mapped
freed-dma                   | memory-safe | freed memory is touched
dma-unused
dma-in-use                  | no-free-before-stop | can still touch
wrong-bus-address           | no-warning | with the wrong bus address
dma-unchecked               | memory-safe | a null pointer
dma-leak                    | no-leak | never freed
beyond-bar                  | memory-safe | no register lies there
widths
mapped
unmapped                    | memory-safe | a bus address that is not mapped
unmapped-twice              | no-warning | that is not mapped
mapped-kmalloc
mapped-vmalloc              | no-warning | in map_within
mapped-kvmalloc             | no-warning | in map_within
mapped-stack                | no-warning | in map_within
dma-pool
busy-dma-pool               | no-warning | with blocks in use
irq-freed
irq-synchronized            | memory-safe | freed memory is touched, in use
irq-disabled
irq-disabled-nosync         | memory-safe | freed memory is touched, in use
irq-enabled-again           | memory-safe | freed memory is touched, in use
irq-cookie                  | no-warning | another cookie
command failed_commands=0
command                     | no-warning | in expect_reply
lost-reply                  | no-warning | command=times_out
teardown
tables failed_allocations=0
tables                      | no-warning | out_of_memory=true
unlocked-table              | no-warning | without its lock
unknown-id                  | no-warning | an ID is freed
timer-fires early_timers=0
timer-is-late early_timers=0
timer-is-late               | no-warning | in expect_flag
late-then-early             | no-warning | in expect_flag
timer-order early_timers=0
timer-order                 | no-warning | in expect_flag
timers-overlap early_timers=0
timers-overlap              | no-warning | in run_alone
ticking
ticking-beside early_timers=0
ticking-hang                | eventually-completes | for ever
ticking-stopped
polled-timer early_timers=0
freed-timer early_timers=0  | memory-safe | freed memory is touched
deleted-timer early_timers=0
deleted-timer               | memory-safe | freed memory is touched, in use
synced-timer
synced-under-lock           | eventually-completes no-deadlock
shut-down-timer
added-twice                 | no-warning | added while it is pending
overwritten-timer           | no-warning | overwritten while it is pending
sleeping-timer              | no-warning | a softirq handler may sleep
timer-context
timer-expiry
deadline
short-timeout early_timers=0 | no-warning | in expect_no_timeout
long-timeout early_timers=0
long-timeout                | no-warning | in expect_no_timeout
lone-timeout early_timers=0
irq-unmasked                | no-warning | held with interrupts on
irq-bh-only                 | no-warning | held with interrupts on
irq-saved
irq-masked-apart
irq-unmasked-early          | no-warning | held with interrupts on
irq-and-softirq             | no-warning | held with interrupts on
irq-readers
irq-writer                  | no-warning | held with interrupts on
irq-enables                 | no-warning | a hardirq handler enables interrupts
irq-sleeps                  | no-warning | a hardirq handler may sleep
softirq-unmasked            | no-warning | held with softirqs on
softirq-masked
two-softirqs
softirq-keeps-lock          | no-warning | returns with a spinlock held
bh-within-irq               | no-warning | enabled while interrupts are off
nested-masks
sleep-irqs-off              | no-warning | sleep with interrupts off
sleep-bh-off                | no-warning | sleep with softirqs off
resched-preempt-off         | no-warning | with preemption off
sleep-reading               | no-warning | in an RCU read-side section
kvmalloc-locked             | no-warning | while it holds a spinlock
kmalloc-atomic
own-task
tasklet-alone
tasklet-unmasked            | no-warning | held with softirqs on
freed-tasklet               | memory-safe | freed memory is touched
killed-tasklet
endless-tasklet
held-tasklet
killed-disabled             | eventually-completes | kill_disabled
poll-head
poll-tail                   | no-warning | in run_alone
poll-again
poll-completed-busy         | no-warning | and yet uses up its weight
poll-disabled
poll-disabled-locked        | no-warning | while it holds a spinlock
rcu-no-grace                | memory-safe | in read_published
rcu-grace
rcu-spinlock
rcu-no-section              | memory-safe | in read_published
rcu-late-section            | memory-safe | in read_too_soon
rcu-busy-reader
rcu-kfree
rcu-kfree-no-section        | memory-safe | in read_published
rcu-barrier
rcu-no-barrier              | no-warning | in expect_flag
one-queue
two-queues                  | no-warning | in run_alone
two-active
one-active                  | eventually-completes no-deadlock
queued-in-drain             | no-warning | a queue that is being drained
reclaim-sibling
reclaim-stranger            | no-warning | WQ_MEM_RECLAIM
work-keeps-lock             | no-warning | returns with a spinlock held
three-workers
four-workers                | no-warning | in join_crowd
blank-work                  | no-warning | before it is initialised
overwritten-work            | no-warning | overwritten while it is pending
freed-mutex                 | memory-safe | in leave_mutex
fair-semaphore
blank-completion            | memory-safe | a null pointer is followed
freed-wait-queue            | memory-safe | in time_out_on_item
woken-task
lost-wake-up                | eventually-completes | test_then_sleep
unborn-kthread              | eventually-completes
stopped-kthread
stopped-unborn
stopped-ended               | no-warning | a kthread is stopped that has ended
stopped-held
own-stand-in
written-rwsem
late-deadline               | no-warning | in miss_late_deadline
delayed-clock
short-delay early_timers=0  | no-warning | in expect_flag
long-delay early_timers=0
long-delay                  | no-warning | in expect_flag
long-delay-cancelled early_timers=0
long-delay-flushed early_timers=0 | no-warning | in expect_flag
reclaim-idle
per-cpu-limit               | no-warning | in run_alone
per-cpu-deadlock            | eventually-completes no-deadlock
ordered-queue
rcu-one-caller
rcu-two-callers             | no-warning | in run_alone
freed-rwsem                 | memory-safe | in leave_rwsem
kvfree-small
kvfree-large                | no-warning | may sleep
irqsafe-timer
revived-count               | no-warning | after it reached 0
warn-with-text              | no-warning | a WARN fires, in warn_with_text
unchecked                   | memory-safe | a null pointer is followed, in use
unchecked failed_allocations=0
leak                        | no-leak | never freed, in allocate_two
no-leak
garbage                     | memory-safe no-warning | a wild pointer is followed
zeroed
kfree-virtual               | memory-safe | kfree() is given
vfree-slab                  | memory-safe | vfree() is given
kfree-either                | memory-safe | kfree() is given
logged-after-free           | memory-safe | freed memory is touched
matching-frees
aligned
unset-field                 | no-warning | uninitialised value is used, in test_number
set-to-garbage
set-bit-fields
unset-bit-field             | no-warning | uninitialised value is used, in test_middle
copied-set
copied-unset                | no-warning | uninitialised value is used, in test_number
copied-field
copied-field-used           | no-warning | uninitialised value is used, in test_number
unset-decision              | no-warning | uninitialised value is used, in store_decision
unset-count                 | no-warning | uninitialised value is used, in test_number
set-flag
unset-flag                  | no-warning | uninitialised value is used, in test_flag_bit
set-atomic
unset-atomic                | no-warning | uninitialised value is used, in count_user
unset-index                 | no-warning | uninitialised value is used, in index_by_tag
unset-argument              | no-warning | uninitialised value is used, in pass_number
set-in-time
set-too-late                | no-warning | uninitialised value is used, in test_number
moved-set
moved-unset                 | no-warning | uninitialised value is used, in move_bytes
compared-set
compared-unset              | no-warning | uninitialised value is used, in compare_bytes
speculated
set-local
unset-local                 | no-warning | uninitialised value is used, in test_local
guarded-local
set-result
unset-result                | no-warning | uninitialised value is used, in number_if_flag
set-by-callee
unset-by-callee             | no-warning | uninitialised value is used, in test_filled
set-element
unset-element               | no-warning | uninitialised value is used, in test_array
set-loan
unset-loan                  | no-warning | uninitialised value is used, in test_number
half-a-pair
unset-carry                 | no-warning | uninitialised value is used, in test_room
set-rwsem
unset-work                  | no-warning | uninitialised value is used, in cancel_blank
unset-timer                 | no-warning | uninitialised value is used, in delete_blank
unset-lock                  | no-warning | uninitialised value is used, in lock_blank
cpu-pinned
entry-finished
srcu-wrong-index            | no-warning | that never began
hrtimer-fires
hrtimer-fires-once          | eventually-completes
hrtimer-repeats
hrtimer-unmasked            | no-warning | held with interrupts on
hrtimer-soft
hrtimer-cancelled
hrtimer-running             | memory-safe | freed memory is touched, in use
srcu-grace
srcu-other-domain           | memory-safe | in read_published
srcu-is-not-rcu             | memory-safe | in read_published
srcu-inside                 | eventually-completes no-deadlock
srcu-blank                  | memory-safe | a null pointer
srcu-cleaned-up
srcu-busy                   | no-warning | while it has a reader
woken
woken-too-soon              | eventually-completes
entry-left                  | memory-safe | whose function has returned
entry-wakes
entry-misses                | eventually-completes
cache
cache-blank                 | no-warning | uninitialised value is used
cache-busy                  | no-warning | that still has objects
cache-mixed                 | no-warning | that it did not come from
cache-destroyed             | memory-safe | freed memory is touched
cpu-atomic
cpu-atomic other_cpus=0
cpu-preempted               | no-warning | in expect_two_hits
cpu-preempted preempt=false
cpu-in-one-go
cpu-dynamic
cpu-dynamic-preempted       | no-warning | in expect_two_hits
cpu-freed                   | memory-safe | freed memory is touched
cpu-softirq                 | no-warning | in expect_two_hits
cpu-softirq-masked
cpu-hardirq                 | no-warning | in expect_two_hits
cpu-two-hardirqs
cpu-masked-late             | no-warning | in expect_two_hits
cpu-one-copy                | no-warning | in read_note
cpu-one-copy other_cpus=0
cpu-one-copy preempt=false  | no-warning | in read_note
cpu-is-no-lock              | no-warning | in run_alone
cpu-is-no-lock other_cpus=0
cpu-unstable                | no-warning | by a thread that may move
cpu-followed                | memory-safe | a wild pointer
cpu-kfree                   | memory-safe | never allocated
cpu-wrong-free              | memory-safe | never allocated
cpu-third                   | no-warning | a CPU that does not exist
cpu-unbalanced              | no-warning | enabled more often
cpu-stays
cpu-moves                   | no-warning | in expect_same_cpu
cpu-moves preempt=false
cpu-of-work
cpu-of-bound-work
cpu-of-unbound-work         | no-warning | in expect_same_cpu
cpu-of-tasklet
cpu-of-kthread
cpu-crowd
cpu-poller other_cpus=0
END

# Older trees have neither.
if grep -q WORK_OFFQ_BH "$tree/include/linux/workqueue.h"; then
  expect_verdicts <<'END'
bh-work-masked
bh-work-unmasked            | no-warning | held with softirqs on
bh-work-sleeps              | no-warning | a softirq handler may sleep
bh-work-cancelled
disabled-twice
disabled-running            | memory-safe | in use
disabled-in-sync
enabled-twice               | no-warning | more often than disabled
END
fi

exits 0 "$cqcheck" check primitives.c "${kernel[@]}" --set scenario=deadline
says 'jiffies stands still'
exits 2 "$cqcheck" check primitives.c "${kernel[@]}" --set scenario=too-many-workers
says 'more work is queued at once than there is room for threads'
exits 1 "$cqcheck" fuzz primitives.c "${kernel[@]}" --set scenario=four-workers \
  --time 60s --first --jobs 1 --out crowd
says 'in join_crowd'
exits 1 "$cqcheck" replay "$(trace_of no-warning crowd)" "${kernel[@]}"

# A stand-in must not misread arguments whose order has changed.
header=include/linux/irq_poll.h
sed 's/int, irq_poll_fn \*/irq_poll_fn *, int/' "$tree/$header" |
  { diff -u --label a/$header --label b/$header "$tree/$header" - || true; } >prototype.patch
printf '%s\n' 'void cq_setup(void) {}' >empty.c
exits 2 "$cqcheck" check empty.c "${kernel[@]}" --patch prototype.patch
says "conflicting types for 'irq_poll_init'"

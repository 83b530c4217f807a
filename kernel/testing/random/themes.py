"""The statements of which random programs are made, by theme.

A statement is C with holes, which generate.py fills:

    $v $w    a variable             $k $j    a small number
    $S       any statement          $Q       one that may be repeated for ever
    $lock $unlock $try $held $reset operations on one lock
    $lock2 $unlock2 $try2           on another, or by chance the same
    $work    a work item            $queue   a work queue
    $name    a name for a choice    $handler the number of a handler
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lock:
    lock: str
    unlock: str
    attempt: str
    is_held: str
    reset: str


def spinlock(name: str) -> Lock:
    return Lock(
        f"spin_lock({name})",
        f"spin_unlock({name})",
        f"spin_trylock({name})",
        f"spin_is_locked({name})",
        f"spin_lock_init({name})",
    )


def mutex(name: str) -> Lock:
    return Lock(
        f"mutex_lock({name})",
        f"mutex_unlock({name})",
        f"mutex_trylock({name})",
        f"mutex_is_locked({name})",
        f"mutex_init({name})",
    )


def rwsem(side: str) -> Lock:
    return Lock(
        f"down_{side}(&rwsem)",
        f"up_{side}(&rwsem)",
        f"down_{side}_trylock(&rwsem)",
        "rwsem_is_locked(&rwsem)",
        "memset(&rwsem, 0, 8)",
    )


def rwlock(side: str) -> Lock:
    lock = f"{side}_lock(&rwlock)"
    return Lock(
        lock, f"{side}_unlock(&rwlock)", f"({lock}, 1)", "0", "rwlock_init(&rwlock)"
    )


# A program takes its locks from one of these, and its variables likewise.
LOCKS = [
    [spinlock("&spin_a")],
    [mutex("&mutex_a")],
    [spinlock("&spin_a"), spinlock("&spin_b")],
    [mutex("&mutex_a"), mutex("&mutex_b")],
    [mutex("&mutex_a"), spinlock("&spin_a")],
    [mutex("&mutex_a"), mutex("&mutex_b"), rwsem("write")],
    [rwsem("read"), rwsem("write")],
    [rwsem("read"), rwsem("write"), mutex("&mutex_a")],
    [rwlock("read"), rwlock("read"), rwlock("write")],
]
HEAP_LOCKS = [spinlock("&object->lock")]

VARIABLES = [["x"], ["x", "y"], ["x", "y"], ["x", "y", "z"]]
HEAP_VARIABLES = ["object->value", "x"]
FIELDS = ["fields.low", "fields.middle", "fields.high", "fields.after"]
OVERLAPS = [
    "overlay.whole",
    "overlay.halves[0]",
    "overlay.halves[1]",
    "overlay.quarters[1]",
    "overlay.bytes[0]",
    "overlay.bytes[2]",
    "overlay.bytes[4]",
]

# These keep the states finite, however often they run.
REPEATABLE = [
    "cpu_relax();",
    "udelay(1);",
    "$v = $k;",
    "$v ^= 1;",
    "$v = 1; barrier(); $v = 0;",
    "$lock; $unlock;",
    "$lock; $v = $k; $unlock;",
    "if ($try) $unlock;",
    "down(&semaphore); up(&semaphore);",
    "if (try_wait_for_completion(&done)) complete(&done);",
    "wake_up(&sleepers);",
    "change_bit(1, &bits);",
]

# Each theme gives its statements with their weights.
THEMES: dict[str, dict[str, int]] = {
    "plain": {
        "$v = $k;": 6,
        "$v = 1; barrier(); $v = 0;": 2,
        "see($v);": 6,
        "$v++;": 2,
        "$v = $w + 1;": 1,
        "if ($v == $k) { $S }": 2,
        "if (!$v) { $S }": 1,
        "expect($v != $k);": 2,
        "int old = $v; barrier(); expect($v == old);": 2,
        "$v = $k; barrier(); expect($v == $k);": 2,
        "WARN_ON($v == $k);": 1,
        "BUG_ON($v > $w);": 1,
    },
    "fields": {"$v = $k;": 2, "$v |= $k;": 1, "$v--;": 1, "see($v);": 2},
    "overlaps": {
        "$v = -$k;": 3,
        "$v += 255;": 2,
        "see($v % 251);": 3,
        "memset(&overlay.bytes[$k], $j, 3);": 1,
        "memcpy(&overlay.bytes[$k], &spare, 5);": 1,
        "memcpy(&spare, &overlay.bytes[$k], 3 + (z & 1));": 1,
        "memmove(&overlay.bytes[$k], &overlay, 5);": 1,
        "see(!memcmp(&overlay, &spare, 7 + (z & 1)));": 1,
        "see(spare.bytes[$k]);": 1,
    },
    "atomics": {
        "atomic_inc(&counter);": 3,
        "atomic_dec(&counter);": 1,
        "atomic_set(&counter, $k);": 1,
        "see(atomic_read(&counter));": 3,
        "see(atomic_inc_return(&counter));": 1,
        "see(atomic_xchg(&counter, $k));": 1,
        "if (!atomic_cmpxchg(&counter, 0, $k)) { $S }": 1,
        "if (atomic_dec_and_test(&counter)) { $S }": 1,
        "see(atomic_add_unless(&counter, 1, $k));": 1,
        "expect(atomic_read(&counter) != $k);": 1,
    },
    "bits": {
        "set_bit($k, &bits);": 2,
        "clear_bit($k, &bits);": 1,
        "__set_bit($k, &bits);": 2,
        "change_bit($k, &bits);": 1,
        "see(test_bit($k, &bits));": 2,
        "see(READ_ONCE(bits));": 1,
        "see(test_and_clear_bit($k, &bits));": 1,
        "if (!test_and_set_bit(1, &bits)) { $S clear_bit(1, &bits); }": 2,
    },
    "locks": {
        "$lock; $S $unlock;": 10,
        "$lock; $S $S $unlock;": 3,
        "$lock; $unlock;": 2,
        "$lock; $S": 1,
        "$lock;": 1,
        "$reset; $lock; $S $S $unlock;": 1,
    },
    # A program that this leads has no plain statement outside a lock.
    "sections": {
        "$lock; $v = $k; $unlock;": 4,
        "$lock; see($v); $unlock;": 4,
        "$lock; $v++; $unlock;": 2,
        "$lock; $v = 1; barrier(); $v = 0; $unlock;": 2,
        "$lock; int v = $v; $unlock; $lock; $v = v + 1; $unlock;": 2,
        "$lock; expect($v != $k); $unlock;": 2,
    },
    "nesting": {
        "$lock; $lock2; $unlock2; $unlock;": 4,
        "$lock; $lock2; $S $unlock2; $unlock;": 2,
        "$lock; $S $lock2; $unlock; $S $unlock2;": 1,
        "$lock; $unlock;": 1,
        "$lock; if ($try2) $unlock2; else see(3); $unlock;": 1,
    },
    "trylock": {
        "$lock; $unlock;": 5,
        "$lock; $S $unlock;": 2,
        "if ($try) { $S $unlock; } else { see(5); }": 2,
        "if ($try) $unlock; else expect(0);": 3,
        "see($held);": 2,
        "expect(!$held);": 1,
        "if ($held) $unlock;": 1,
        "$reset;": 1,
    },
    "completions": {
        "complete(&done);": 5,
        "complete_all(&done);": 1,
        "wait_for_completion(&done);": 4,
        "see(wait_for_completion_timeout(&done, 1));": 1,
        "see(try_wait_for_completion(&done));": 1,
        "see(completion_done(&done));": 1,
        "reinit_completion(&done);": 1,
        "down(&semaphore); $S up(&semaphore);": 2,
        "see(down_trylock(&semaphore));": 1,
    },
    "wait queues": {
        "wait_event(sleepers, $v);": 4,
        "see(wait_event_timeout(sleepers, $v, 2));": 1,
        "$v = $k; wake_up(&sleepers);": 4,
        "wake_up(&sleepers); $v = $k;": 1,
        "if (waitqueue_active(&sleepers)) wake_up_all(&sleepers);": 1,
    },
    "work": {
        "queue_work($queue, &$work.work);": 5,
        "see(queue_work($queue, &$work.work));": 2,
        "queue_work($queue, &$work.work); flush_work(&$work.work);": 2,
        "queue_delayed_work($queue, &$work, 1);": 1,
        "see(flush_work(&$work.work));": 1,
        "see(cancel_work(&$work.work));": 1,
        "see(cancel_work_sync(&$work.work));": 2,
        "see(work_pending(&$work.work));": 1,
        "__flush_workqueue($queue);": 1,
    },
    "kthread": {"kthread_stop(kthread);": 1},
    "heap": {
        "kfree(object);": 3,
        "kfree(xchg(&slot, NULL));": 2,
        "kfree(xchg(&slot, new_object()));": 1,
        "slot = new_object(); barrier(); slot->value = $k;": 1,
        "struct object* p = READ_ONCE(slot); if (p) see(p->value);": 3,
        "struct object* p = READ_ONCE(slot); if (p) p->uses++;": 2,
        "if (READ_ONCE(slot)) READ_ONCE(slot)->value = $k;": 1,
        "object->uses++;": 1,
        "complete(&object->done);": 1,
        "wait_for_completion(&object->done); kfree(object);": 1,
    },
    "lists": {
        "see(llist_add(&new_object()->node, &list));": 3,
        "see(llist_empty(&list));": 1,
        "struct llist_node* n = llist_del_all(&list); if (n) see(!n->next);": 2,
    },
    "references": {
        "kref_put(&object->references, release);": 4,
        "$S kref_put(&object->references, release);": 3,
        "kref_get(&object->references); $S kref_put(&object->references, release);": 3,
        "kref_get(&object->references);": 1,
        "see(kref_get_unless_zero(&object->references));": 1,
        "see(kref_read(&object->references));": 2,
        "refcount_inc(&references);": 1,
        "see(refcount_dec_and_test(&references));": 1,
    },
    # The count starts at 2, so it often stays positive in all orders but a few.
    "counts": {
        "refcount_inc(&users);": 3,
        "refcount_dec(&users);": 2,
        "see(refcount_dec_and_test(&users));": 3,
        "see(refcount_inc_not_zero(&users));": 1,
        "refcount_inc(&users); $S see(refcount_dec_and_test(&users));": 4,
        "$S refcount_inc(&users);": 2,
        "refcount_dec(&users); refcount_inc(&users);": 3,
        "if (refcount_inc_not_zero(&users)) { $S refcount_dec(&users); }": 2,
        "expect(refcount_read(&users) > 0);": 2,
        "expect(refcount_read(&users) > $k);": 1,
        "see(refcount_read(&users));": 1,
        "refcount_set(&users, $k + $j);": 1,
    },
    "stack": {
        "struct frame* p = READ_ONCE(lent); if (p) p->value = $k;": 3,
        "struct frame* p = READ_ONCE(lent); if (p) see(p->value);": 3,
        "struct frame* p = READ_ONCE(lent); if (p) complete(&p->done);": 2,
        "struct frame* p = READ_ONCE(lent);"
        " if (p) { complete(&p->done); p->value = $k; }": 1,
        "struct frame* p = READ_ONCE(lent);"
        " if (p) { spin_lock(&p->lock); p->value++; spin_unlock(&p->lock); }": 1,
    },
    "choices": {
        "if (cq_maybe($name)) { $S }": 2,
        "if (cq_maybe($name)) { $S } else { $S }": 2,
        "$v = cq_choose($name, NULL, 3);": 1,
        'do { $Q cq_yield("goes round"); } while (cq_maybe($name));': 1,
        'do cq_yield("goes round"); while (!$v && cq_maybe($name));': 1,
        'for (;;) { cq_yield("goes round"); if (cq_maybe($name)) { $Q } else if ($v) break; }': 1,
    },
    "loops": {
        "while (!$v) { barrier(); }": 3,
        "while ($v != $k) { $Q barrier(); }": 3,
        "while ($v) { $Q barrier(); }": 2,
        "for (;;) { $lock; int v = $v; $unlock; if (v) break; }": 2,
        "while (!$try) { cpu_relax(); } $S $unlock;": 1,
        "for (;;) { $Q barrier(); }": 1,
        "if ($v == $k) for (;;) cpu_relax();": 1,
        "for (int i = 0; i < 2 + (spare.bytes[7] & 1); ++i) { $Q see($v); }": 1,
    },
}

# These add threads to every program of an image, so only programs with high
# numbers have them. A program's work items serve as its handlers.
HANDLER_THEMES: dict[str, dict[str, int]] = {
    "timers": {
        "mod_timer(&timers[$handler], jiffies + $k);": 6,
        "see(mod_timer(&timers[$handler], jiffies + $k)); $S": 3,
        "mod_timer(&timers[$handler], jiffies + 2); msleep($k);": 1,
        "mod_timer(&timers[$handler], jiffies + 1); wait_for_completion(&done);": 1,
        "see(timer_pending(&timers[$handler]));": 1,
        "see(timer_delete(&timers[$handler]));": 1,
        "see(timer_delete_sync(&timers[$handler]));": 2,
    },
    "softirqs": {
        "tasklet_schedule(&tasklets[$handler]);": 5,
        "tasklet_kill(&tasklets[$handler]);": 2,
        "tasklet_disable(&tasklets[0]); $S tasklet_enable(&tasklets[0]);": 1,
        "irq_poll_sched(&poller);": 3,
    },
    "interrupts": {
        "cq_hardirq(run_handler, (void*)$handler);": 3,
        "cq_softirq(run_handler, (void*)$handler);": 2,
        "cq_hardirq(take_spinlock, NULL);": 2,
        "take_spinlock(NULL);": 2,
        "spin_lock_irq(&spin_a); $S spin_unlock_irq(&spin_a);": 1,
        "spin_lock_bh(&spin_a); $S spin_unlock_bh(&spin_a);": 1,
    },
    "rcu": {
        "rcu_read_lock(); $S see($v); rcu_read_unlock();": 4,
        "rcu_read_lock(); $v = 1; barrier(); $v = 0; rcu_read_unlock();": 2,
        "synchronize_rcu(); see($v);": 3,
        "$v = $k; synchronize_rcu(); $w = 0;": 2,
        "static struct rcu_head head; call_rcu(&head, run_callback);": 2,
        "rcu_barrier();": 1,
    },
}

BARRIERS = {
    "$v = $k; barrier(); $w = 1;": 4,
    "see($v); barrier(); see($w);": 4,
    "$v = $k; barrier(); see($w);": 3,
    "$v = $k; smp_wmb(); $w = 1;": 3,
    "see($v); smp_rmb(); see($w);": 3,
    "$v = $k; smp_mb(); see($w);": 2,
    "if ($v) { barrier(); see($w); }": 2,
    "if ($v) { barrier(); expect($w); }": 4,
    "smp_store_release(&x, $k);": 2,
    "see(smp_load_acquire(&x));": 2,
    "see(xchg_relaxed(&y, $k));": 1,
    "see(cmpxchg(&y, $j, $k));": 1,
    "see(*(READ_ONCE(x) ? &y : &z));": 1,
    "$lock; $v = $k; $unlock; see($w);": 2,
    "$v = $k; $lock; see($w); $unlock;": 1,
}

# What the owner of a frame does while the others can reach it.
LENDING = {
    "see(frame.value);": 3,
    "frame.value = $k;": 2,
    "frame.value = 1; barrier(); frame.value = 0;": 2,
    "wait_for_completion(&frame.done);": 2,
    "spin_lock(&frame.lock); see(frame.value); spin_unlock(&frame.lock);": 1,
    "$S": 2,
}

KTHREAD = {
    "while (!kthread_should_stop()) { $Q }": 1,
    "$S wait_event(sleepers, kthread_should_stop()); $S": 1,
    "$S": 1,
}

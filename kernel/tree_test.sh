#!/usr/bin/env bash
# Usage: kernel/tree_test.sh CQCHECK [TREE [PART...]]
#
# Checks real kernel code. TREE, or else $CQCHECK_KERNEL, is a source tree or
# its archive, such as /usr/src/linux-source-6.1.tar.xz. It is only read.
# A PART is a script of testing/, such as primitives, to run instead of all.
here=$(dirname "$(readlink -f "$0")")
given=${2-${CQCHECK_KERNEL-}}
if [[ -z $given ]]; then
  echo 'Skipped: no kernel tree is given.'
  exit 77
fi
cqcheck=$(readlink -f "$1")
given=$(readlink -e "$given") || { echo "There is no ${2-$CQCHECK_KERNEL}." >&2 && exit 1; }
# shellcheck source=scripts/expect.bash
source "$here/../scripts/expect.bash"
# shellcheck source=kernel/testing/edits.bash
source "$here/testing/edits.bash"
# shellcheck source=kernel/testing/unpack.bash
source "$here/testing/unpack.bash"
export XDG_CACHE_HOME=$scratch/cache

stage() { printf '%4d s  %s\n' "$SECONDS" "$1"; }

# found PROPERTY...: the last check found exactly these to be violated.
found() {
  local violated
  violated=$(jq -r '[.properties[] | select(.verdict == "violated") | .name] |
    sort | join(" ")' cqcheck-out/result.json)
  [[ $violated == "$*" ]] || fail "violated: '$violated', not '$*'"
}

# trace_of PROPERTY [FOLDER]: the shortest.
trace_of() {
  jq -r --arg name "$1" '.properties[] | select(.name == $name) |
    .findings[0].trace' "${2-cqcheck-out}/result.json"
}

restore() { cp "$original/$1" "$tree/$1"; }
compiled() { find "$XDG_CACHE_HOME" -name '*.so' | wc -l; }

stage 'a copy of the tree'
original=$(unpacked "$given")
tree="$PWD/my linux"
mkdir -p "$tree/drivers"
ln -s "$original"/drivers/* "$tree/drivers"
find "$original" -mindepth 1 -maxdepth 1 ! -name drivers ! -name '.*' \
  -exec ln -st "$tree" {} +
rm "$tree/drivers/infiniband"
cp -RL --no-preserve=mode "$original/drivers/infiniband" "$tree/drivers"
cp "$here/testing/toy_driver.c" "$tree/drivers/infiniband"
# As if it had been built in place.
touch "$tree/.config" "$scratch/before"
kernel=(--kernel "$tree" --quiet)
output=''

if (($# > 2)); then
  for part in "${@:3}"; do
    stage "$part"
    # shellcheck source=/dev/null
    source "$here/testing/$part.bash"
  done
  stage 'done'
  exit
fi

stage 'siw as it is'
code=0
output=$("$cqcheck" check siw "${kernel[@]}" --set wrs=1 --set unsignaled=true \
  --set reorderings=0 2>&1) || code=$?
((code <= 1)) || fail "exit $code"
says switch_at=races unsignaled=true
grep -E '^ +[a-z-]+: |^Verdict' <<<"$output"
[[ -z $(find -L "$tree" -newer "$scratch/before") ]] || fail 'the tree was written to'
entries=$(compiled)
# From here on only READs are posted, as siw lets a WRITE overtake one. It
# also lacks a barrier, which has a stage of its own.
reads=(check siw "${kernel[@]}" --set writes=false --set reorderings=0)
searched() { "$cqcheck" "${reads[@]}" --json "$@" | jq -c '.stats | [.states, .transitions]' || true; }
counts=$(searched --set switch_at=locks --threads 1)
[[ $counts == \[[1-9]* && $counts == "$(searched --set switch_at=locks --threads 2 --no-reduce)" ]] ||
  fail 'remembered steps or threads change the counts'
((entries == $(compiled))) || fail 'something was compiled again'

stage 'a cache that has been moved is configured again'
mkdir -p "$scratch/moved/cqcheck" stubs
cp -a "$XDG_CACHE_HOME"/cqcheck/kernels-* "$scratch/moved/cqcheck"
ln -s /bin/false stubs/make
XDG_CACHE_HOME=$scratch/moved PATH=$PWD/stubs:$PATH exits 2 "$cqcheck" "${reads[@]}"
says 'cannot configure'

stage 'a trace in single steps names a stand-in as the kernel does'
printf '%s\n' 'cqcheck-trace: 1' 'model: siw' 'set: switch_at=atomics' '' \
  'consumer in=consumer next=WRITE' 'consumer in=consumer next=stop' \
  'siw_tx in=kernel_sendmsg' >single.trace
exits 0 "$cqcheck" replay single.trace "${kernel[@]}"
# The release's harness had a scheduling point of its own in this function.
printf '%s\n' 'cqcheck-trace: 1' 'model: siw' 'set: switch_at=locks' '' \
  'consumer in=consumer next=drain' 'consumer in=siw_qp_cm_drop' \
  'consumer in=siw_verbs_modify_qp' >single.trace
exits 0 "$cqcheck" replay single.trace "${kernel[@]}"

stage 'siw completes a READ twice'
plant_double_completion
exits 1 "$cqcheck" "${reads[@]}" --property at-most-once
says 'consumer next=READ' 'siw_post_send [state_lock]' siw_sq_flush ib_cq_poll_work --kernel
found at-most-once
(($(sed -n '/^ *1  /,/^$/p' <<<"$output" | wc -l) <= 25)) || fail 'the steps are not folded'
((entries + 2 == $(compiled))) || fail 'more than the edited file and the image was built'
cp "$(trace_of at-most-once)" twice.trace
exits 0 "$cqcheck" report cqcheck-out --format sarif
says "$siw/siw_verbs.c"
exits 0 "$cqcheck" report cqcheck-out --format html
says siw_sq_flush
exits 1 "$cqcheck" replay twice.trace "${kernel[@]}"
exits 1 "$cqcheck" fuzz siw "${kernel[@]}" --time 60s --first --jobs 1 --seed 1 \
  --property at-most-once --out campaign --set malformed=false --set fenced_reads=false \
  --set sges=1 --set bad_lkeys=false --set bad_rkeys=false --set modify_to_err=false \
  --set lists=false
says 'at-most-once: a request completes that is not outstanding'

stage 'minimize cuts context switches'
exits 0 "$cqcheck" minimize "$(trace_of at-most-once campaign)" "${kernel[@]}" -o short.trace
(($(grep -c ' in=' short.trace) <= 4)) || fail "it left: $(<short.trace)"
exits 1 "$cqcheck" replay short.trace "${kernel[@]}"

# as_patch FILE EDIT: prints what EDIT would do to FILE, as a mail.
as_patch() {
  cp "$tree/$1" before
  $2
  printf 'Subject: [PATCH] %s\n\n---\n' "$2"
  diff -u --label "a/$1" --label "b/$1" before "$tree/$1" || true
  printf -- '-- \n2.39.5\n'
  cp before "$tree/$1"
}

stage 'a trace survives a patch'
add_points() {
  edit $siw/siw_qp.c siw_sqe_complete '\n\s*if \(' \
    ' (void)READ_ONCE(qp->sq_get); (void)READ_ONCE(qp->sq_put); if ('
}
as_patch $siw/siw_qp.c add_points >points.patch
exits 1 "$cqcheck" replay twice.trace "${kernel[@]}" --patch points.patch
says 'breaks at-most-once'

stage 'the fix, as a patch'
fix_shared_byte
as_patch $siw/siw_qp.c fix_double_completion >fix.patch
exits 0 "$cqcheck" "${reads[@]}" --patch fix.patch
exits 1 "$cqcheck" "${reads[@]}" --first
fix_double_completion
exits 2 "$cqcheck" "${reads[@]}" --patch fix.patch
says 'fix.patch does not apply'
spoil_header() { edit $siw/iwarp.h '' '#define' $'#error spoilt\n#define'; }
as_patch $siw/iwarp.h spoil_header | sed 's/$/\r/' >header.patch
exits 2 "$cqcheck" "${reads[@]}" --patch header.patch
says 'error: spoilt'
printf -- '--- /dev/null\n+++ b/NOTES\n@@ -0,0 +1 @@\n+x\n' >notes.patch
exits 2 "$cqcheck" "${reads[@]}" --patch notes.patch
says 'changes nothing that is checked'

stage 'siw reads the arming before its CQE is seen'
wakes=(check siw "${kernel[@]}" --set writes=false --set drain=false)
exits 1 "$cqcheck" "${wakes[@]}"
found eventually-completes
says delayed_store=true siw_cq.cq_put
edit $siw/siw_qp.c siw_cq_notify_now '\n\s*if \(' ' smp_mb(); if ('
exits 0 "$cqcheck" "${wakes[@]}"

stage 'siw loses a completion'
plant_shared_byte
exits 1 "$cqcheck" "${reads[@]}" --races
says siw_verbs_modify_qp siw_activate_tx 'race: store of siw_qp.tx_ctx.tx_suspend' \
  'tx_ctx.orq_fence and siw_qp.tx_ctx.tx_suspend'
found at-most-once drain-is-complete eventually-completes

stage 'siw misses an event'
drop_missed_events
exits 1 "$cqcheck" "${reads[@]}" --set wrs=1
found eventually-completes

stage 'umr.c'
exits 0 "$cqcheck" check mlx5-umr "${kernel[@]}"
[[ $(jq -c '[.properties[] | select(.verdict == "holds") | .name][:4]' cqcheck-out/result.json) == \
  '["no-success-before-ack","posts-when-ready","idle-at-reset","failure-is-isolated"]' ]] ||
  fail 'a property was not exercised'
says no-flush-before-stop not-checked
exits 0 "$cqcheck" check mlx5-umr "${kernel[@]}" --set faults=0
store_status_late
exits 1 "$cqcheck" check mlx5-umr "${kernel[@]}"
says 'whose function has returned, in mlx5r_umr_done'
restore $umr
drop_recovery_barrier
exits 1 "$cqcheck" check mlx5-umr "${kernel[@]}"
says 'a blocking call never returns'
restore $umr
drop_recovery_gate
exits 1 "$cqcheck" check mlx5-umr "${kernel[@]}"
says 'a doorbell rings while the QP is being brought back to RTS'
exits 2 "$cqcheck" replay "$(trace_of posts-when-ready)"
says 'add --kernel DIR'

stage 'rxe'
# shellcheck source=kernel/testing/rxe.bash
source "$here/testing/rxe.bash"

stage 'the consumer and the contract'
# shellcheck source=kernel/testing/consumer.bash
source "$here/testing/consumer.bash"

stage 'the generic NIC'
# shellcheck source=kernel/testing/hardware.bash
source "$here/testing/hardware.bash"

stage 'barriers'
# shellcheck source=kernel/testing/barriers.bash
source "$here/testing/barriers.bash"

stage 'the primitives, in a harness of our own'
cp "$here/testing/toy_harness.c" toy.c
while IFS='|' read -r head text; do
  read -r scenario switch_at violated <<<"$head"
  levels=("$switch_at")
  # The default misses nothing.
  [[ -z $violated && $switch_at != accesses ]] || levels+=(races)
  for level in "${levels[@]}"; do
    exits $((${#violated} > 0)) "$cqcheck" check toy.c "${kernel[@]}" \
      --set "scenario=$scenario" --set "switch_at=$level"
    found "$violated"
    says "${text# }"
  done
done <<'END'
plain              atomics
plain              accesses adds-up
marked             locks
marked             atomics  adds-up
atomic             accesses
spinlock           accesses
trylock            locks    adds-up
mutex              accesses
semaphore          accesses
rwsem              accesses
two-readers        accesses adds-up
completion         accesses
wait-queue         accesses
early-wake         accesses eventually-completes | stuck
nested             accesses
crossed            locks    eventually-completes no-deadlock | in nest
read-twice         locks    eventually-completes no-deadlock
polling            accesses
endless-polling    atomics  eventually-completes | for ever
references         accesses
early-put          atomics  adds-up memory-safe | freed memory is touched, in put_then_use
double-free        locks    memory-safe | freed twice, in free_object
overrun            locks    memory-safe | beyond an object is touched, in overrun
far-overrun        locks    memory-safe | beyond an object is touched, in overrun_far
far-underrun       locks    memory-safe | beyond an object is touched, in underrun_far
odd-fields         atomics
odd-fields         accesses adds-up
freed-field        locks    memory-safe | freed memory is touched, in set_freed_field
plain-bits         accesses adds-up
locked-bits        accesses
freed-lock         locks    memory-safe | freed memory is touched, in complete_spinning
is-locked          accesses adds-up no-warning | a WARN fires, in expect_unlocked
slow-kthread       atomics  adds-up
unrun-kthread      atomics  adds-up no-warning | a kthread is stopped that has ended
awaited-kthread    accesses
missed-request     atomics  adds-up
freed-work         locks    adds-up memory-safe | freed memory is touched
cancelled-work     accesses
flushed-work       accesses
unordered-work     accesses adds-up
ordered-work       accesses
destroyed-queue    accesses
late-queueing      locks    adds-up memory-safe no-warning | freed memory is touched, in run_both_on
delayed-work       accesses
forgotten-delay    locks    adds-up memory-safe | freed memory is touched
modified-delay     accesses
dead-work-stack    locks    memory-safe | whose function has returned, in read_after_work
stuck-work         locks    eventually-completes | a work item never returns
wrong-wake         locks    eventually-completes
allocate-spinning  locks    no-warning | while it holds a spinlock
flush-under-mutex  locks    eventually-completes no-deadlock
dead-stack         atomics  adds-up memory-safe | whose function has returned
sleep-spinning     locks    adds-up no-warning | while it holds a spinlock
unlock-only        locks    adds-up no-warning | a lock that it does not hold
null               locks    memory-safe | a null pointer is followed, in follow_null
warn               locks    no-warning | a WARN fires, in warn_if_second (WARN_ON(atomic_inc_return(&atomic_total) > 1))
bug                locks    no-crash | a BUG fires, in bug_if_second
END
for kind in function variable; do
  exits 2 "$cqcheck" check toy.c "${kernel[@]}" --set scenario=unmodelled-$kind
  says "toy_unmodelled_$kind, which is not defined" toy_driver.c: \
    'toy_unmodelled_function, toy_unmodelled_variable'
done
exits 2 "$cqcheck" check toy.c "${kernel[@]}" --set impure=true
says 'the condition of a cq_await() changes something'

stage 'timers, interrupts and the other primitives'
# shellcheck source=kernel/testing/primitives.bash
source "$here/testing/primitives.bash"

stage 'assumptions'
# shellcheck source=kernel/testing/assumptions.bash
source "$here/testing/assumptions.bash"

stage 'many threads'
many=(check "$here/testing/many_threads.c" "${kernel[@]}")
exits 0 "$cqcheck" "${many[@]}"
exits 1 "$cqcheck" "${many[@]}" --set broken=1 --property no-deadlock
says thread19 thread20
exits 1 "$cqcheck" "${many[@]}" --set broken=1 --property eventually-completes
says 'a work item never returns'
exits 2 "$cqcheck" "${many[@]}" --set threads=25
says 'it starts more than 24 threads'

stage 'a counter that no run reads'
exits 0 "$cqcheck" check "$here/testing/reset_counter.c" "${kernel[@]}" --max-memory 200M

stage 'random programs'
exits 0 "$here/testing/random/compare.py" "$cqcheck" "$tree"
# Its search finds a violation after it has learnt something.
exits 0 "$here/testing/random/compare.py" "$cqcheck" "$tree" --first 940 --programs 1
# These have timers, interrupts, tasklets and RCU.
exits 0 "$here/testing/random/compare.py" "$cqcheck" "$tree" --first 100000 --programs 24
# These have barriers, and leave some out.
exits 0 "$here/testing/random/compare.py" "$cqcheck" "$tree" --first 200000 --programs 12

stage 'a trace from before there were several CPUs'
cp "$here/testing/quiet_calls.c" .
printf '%s\n' 'cqcheck-trace: 1' 'model: quiet_calls.c' 'set: switch_at=atomics' \
  'expect: exclusive' '' 'first in=user' 'second in=user' >one-cpu.trace
exits 1 "$cqcheck" replay one-cpu.trace "${kernel[@]}"

stage 'the harness of the manual'
# shellcheck disable=SC2016  # These are Markdown's backquotes.
sed -n '/^```c$/,/^```$/{/^```$/q;/^```/!p}' "$here/../docs/harness.md" >manual.c
exits 0 "$cqcheck" check manual.c "${kernel[@]}"

stage 'mailed patches'
pool=drivers/infiniband/core/mr_pool.c
# mail_of SUBJECT FILE SED-SCRIPT: prints that edit as a mail, in base64.
mail_of() {
  printf '%s\n' 'From t Mon Sep 17 00:00:00 2001' 'From: t@example.com' \
    "Subject: $1" 'Content-Transfer-Encoding: base64' ''
  sed "$3" "$tree/$2" | { diff -u --label "a/$2" --label "b/$2" "$tree/$2" - || true; } | base64
}
keep_in_list='#define list_del(entry) ((void)0)'
mail_of '[PATCH 1/2] Comment' $pool '1a /* Harmless. */' >harmless.mbox
{
  mail_of '[PATCH 0/2] Cover' $pool ''
  cat harmless.mbox
  mail_of '[PATCH 2/2] Break' include/rdma/mr_pool.h "\$a $keep_in_list"
} >series.mbox
exits 0 "$cqcheck" check manual.c "${kernel[@]}" --patch harmless.mbox
exits 1 "$cqcheck" check manual.c "${kernel[@]}" --patch - <series.mbox
says 'two threads hold one region' 'no patch in mail 1, "[PATCH 0/2] Cover"'
mail_of '[PATCH] Elsewhere' $umr '1a /* Harmless. */' >other.mbox
exits 1 "$cqcheck" check manual.c "${kernel[@]}" --patch series.mbox --patch other.mbox
says "the harness does not compile $umr"
exits 2 "$cqcheck" check manual.c "${kernel[@]}" --patch other.mbox
says 'other.mbox changes nothing that is checked' "Elsewhere\": $umr"

stage 'a patched header, by other paths'
ln -s "$XDG_CACHE_HOME" "$scratch/cache-link"
ln -s "$tree" tree-link
XDG_CACHE_HOME=$scratch/cache-link exits 1 "$cqcheck" check manual.c \
  --kernel tree-link --patch series.mbox
[[ $output != *'is not checked'* ]] || fail 'the header was not compiled'
cat >linked.c <<'END'
#include "tree-link/include/rdma/mr_pool.h"
#include "kernel/guest/harness.h"
#ifdef list_del
#error the patched header was read
#endif
void cq_setup(void) {}
END
exits 2 "$cqcheck" check linked.c "${kernel[@]}" --patch series.mbox
says 'error: the patched header was read'

stage 'a new header hides one that a cached object read'
hiding=arch/x86/include/rdma/mr_pool.h
{
  cat harmless.mbox
  printf '%s\n' 'From t Mon Sep 17 00:00:00 2001' 'Subject: Hide' '' \
    '--- /dev/null' "+++ b/$hiding" '@@ -0,0 +1,2 @@' \
    '+#include_next <rdma/mr_pool.h>' "+$keep_in_list"
} >hide.mbox
exits 1 "$cqcheck" check manual.c "${kernel[@]}" --patch hide.mbox
exits 0 "$cqcheck" check manual.c "${kernel[@]}" --patch harmless.mbox

stage 'a patch that creates a file'
created=drivers/infiniband/new/created.c
printf -- '--- /dev/null\n+++ b/%s\n@@ -0,0 +1 @@\n+%s\n' $created \
  'void created(int* pointer) { *pointer = 1; }' >create.patch
cat >create.c <<END
// cqcheck-source: $created
#include "kernel/guest/harness.h"
void created(void* pointer);
void cq_setup(void) { cq_thread("caller", created, NULL); }
END
exits 1 "$cqcheck" check create.c "${kernel[@]}" --patch create.patch
says 'a null pointer is followed, in created' created.c:1

stage 'a function that the harness calls is renamed, or moves to a new file'
mail_of '[PATCH 1/2] Rename' $pool 's/ib_mr_pool_get/take_region/' >rename.mbox
mail_of '[PATCH 2/2] Rename' include/rdma/mr_pool.h 's/ib_mr_pool_get/take_region/' >>rename.mbox
exits 0 "$cqcheck" check manual.c "${kernel[@]}" --patch rename.mbox
getter='/^struct ib_mr \*ib_mr_pool_get/,/^EXPORT/'
{
  mail_of '[PATCH 1/3] Remove' $pool "${getter}d"
  mail_of '[PATCH 2/3] List' "${pool%/*}/Makefile" 's/mr_pool\.o/& get.o/'
  printf '%s\n' 'From t Mon Sep 17 00:00:00 2001' 'Subject: [PATCH 3/3] Add' ''
  sed -n "/^#include/p; ${getter}p" "$tree/$pool" |
    { diff -u --label /dev/null --label "b/${pool%/*}/get.c" /dev/null - || true; }
} >moved.mbox
exits 0 "$cqcheck" check manual.c "${kernel[@]}" --patch moved.mbox
[[ $output != *'is not checked'* ]] || fail 'the new file was not compiled'

stage 'changed lines'
# shellcheck source=kernel/testing/coverage.bash
source "$here/testing/coverage.bash"

# shellcheck source=kernel/testing/review.bash
source "$here/testing/review.bash"

# shellcheck source=kernel/testing/workers.bash
source "$here/testing/workers.bash"

stage 'code that does not compile'
echo 'not C' >>"$tree/drivers/infiniband/toy_driver.c"
exits 2 "$cqcheck" check toy.c "${kernel[@]}"
says 'drivers/infiniband/toy_driver.c does not compile' 'error: '
[[ -z $(find -L "$original/drivers/infiniband" -newer "$scratch/before") ]] ||
  fail 'the given tree was edited'
stage 'done'

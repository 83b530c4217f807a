# shellcheck shell=bash
# The generic consumer and the contract, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${kernel?}"  # The caller sets these.

# shellcheck source=kernel/testing/siw_edits.bash
source "$here/testing/siw_edits.bash"

verdict_of() {
  jq -r --arg name "$1" '.properties[] | select(.name == $name) | .verdict' \
    cqcheck-out/result.json
}

# has_cause 'PROPERTY: TEXT': the last check found a cause that begins so.
has_cause() {
  jq -e --arg start "$1" '[.properties[] | .name + ": " + .findings[]?.cause |
    startswith($start)] | any' cqcheck-out/result.json >/dev/null ||
    fail "no cause is '$1'"
}

# Each bug is found with the settings of its row, which are sound without it.
faulty=(check "$here/testing/faulty_nic.c" "${kernel[@]}")
while IFS='|' read -r head cause; do
  read -ra words <<<"$head"
  settings=("${words[@]:1}")
  exits 0 "$cqcheck" "${faulty[@]}" "${settings[@]/#/--set=}"
  exits 1 "$cqcheck" "${faulty[@]}" "${settings[@]/#/--set=}" --set "bug=${words[0]}"
  has_cause "${cause# }"
done <<'END'
early_success  wrs=1                       | no-success-before-ack: a request succeeds that
early_flush    wrs=1                       | no-flush-before-stop: a request is handed back while
kept_at_reset  wrs=1 resets=1              | no-flush-before-stop: the device runs a request that
no_fence       fences=true                 | fenced-order: a fenced request starts before
no_fence       fenced_reads=true           | fenced-order: a fenced request starts before
invented_error wrs=1 writes=false          | error-has-cause: a request that did not fail gets an error status, in handle_completion (READ, RETRY_EXC_ERR)
lost_error     bad_lkeys=true              | failure-is-reported:
wrong_status   bad_rkeys=true              | wc-is-accurate: a failed request has the wrong
ignored_lkey   wrs=1 bad_lkeys=true        | wc-is-accurate: a request with a bad lkey
wrong_opcode   wrs=1 reads=false atomics=true | wc-is-accurate: a success has the wrong opcode
wrong_opcode   wrs=1 reads=false registrations=true | wc-is-accurate: a success has the wrong opcode
wrong_opcode   wrs=1 reads=false immediates=true | wc-is-accurate: a success has the wrong opcode
wrong_length   wrs=1 receives=true qp_type=ud | wc-is-accurate: a success has the wrong byte_len
wrong_length   wrs=1 reads=false receives=true srq=true more_lengths=1 | wc-is-accurate: a success has the wrong byte_len
short_sges     wrs=1 lengths=2 sges=2      | wc-is-accurate: a success has the wrong byte_len
wrong_qp       qps=2                       | wc-is-accurate: a success names the wrong QP
shared_ring    qps=2 drain=false poller=softirq | wc-is-accurate: a success names the wrong QP
flush_without_qp wrs=1                     | wc-is-accurate: an error or a flush names the wrong QP
stale_flags    wrs=1 receives=true drain=false | wc-is-accurate: a receive has the wrong wc_flags
wrong_cq       wrs=1 shared_cq=false       | at-most-once: a completion arrives on the wrong CQ
over_budget    poller=direct drain=false   | poll-within-budget:
no_bad_wr      wrs=1 malformed=true        | refusal-is-accurate: bad_wr is not
early_bad_wr   malformed=true lists=true   | at-most-once: a refused request completes
lost_tail      lists=true drain=false reads=false | eventually-completes: a send is never started (oldest: WRITE
lost_cqe       wrs=1 drain=false           | eventually-completes: a finished send never
last_slot      wrs=3 depth=2 unsignaled=true reads=false | refusal-is-accurate: a queue that has room
dropped_in_err modify_to_err=true drain=false | eventually-completes: a stopped queue is never
unlocked_post  posters=2 drain=false       | eventually-completes: a send is never started
touches_buffer wrs=1 lengths=2 empty=false drain=false frees=true | memory-safe: freed memory is touched
no_reads       wrs=1 drain=false           | refusal-is-accurate: a valid request is refused
ignored_err    wrs=1 modify_to_err=true drain=false | wc-is-accurate: a request that was posted in ERR
refusal_flushes malformed=true drain=false | error-has-cause:
stray_event    wrs=1 events=true           | event-is-accurate: a fatal event comes with no fault
no_missed      poller=own drain=false      | no-lost-wakeup: the consumer sleeps on a completion
no_missed      wrs=1 poller=own            | no-lost-wakeup: the consumer sleeps on a flush
arms_only_if_asked poller=own drain=false shared_cq=false | no-lost-wakeup:
lost_cqe       wrs=1 poller=own drain=false | eventually-completes: a finished send never
second_interrupt wrs=1 poller=own drain=false | one-handler-at-a-time:
over_budget    wrs=3 reads=false poller=own drain=false | poll-within-budget:
ignored_err    wrs=0 modify_to_err=true queries=1 drain=false | terminal-is-final:
error_after_reset wrs=0 resets=1 drain=false | reset-is-clean:
empty_query    wrs=0 queries=1 drain=false | query-is-accurate:
flush_after_reset wrs=1 resets=1 poller=own drain=false | at-most-once: a request completes that is not outstanding
flush_after_reset wrs=1 resets=1 poller=direct drain=false | at-most-once: a request completes that is not outstanding
refused_modify wrs=0 modify_to_err=true drain=false | refusal-is-accurate: a modify to ERR
refused_modify wrs=0 resets=1 drain=false  | refusal-is-accurate: a modify to RESET
refused_modify wrs=0 sqd=true drain=false  | refusal-is-accurate: a modify to SQD
refused_modify wrs=0 live_modify=true drain=false | refusal-is-accurate: a valid change
no_sq_drained  wrs=1 sqd=true drain=false  | eventually-completes: a blocking call never
no_signal_all  wrs=1 signal_all=true drain=false | eventually-completes: a finished send never
late_inline_copy wrs=1 inlines=true drain=false | memory-safe: freed memory is touched
sleeps_in_post handler_posts=true poller=softirq | no-warning:
unreported_death wrs=1 drain=false         | error-has-cause: a request is flushed with no fault
unflushed_death wrs=1 drain=false          | eventually-completes: a stopped queue is never
broken_own_fence reads=false drain=false   | fenced-order: a fenced request starts before
run_in_stopped_lane wrs=1 reads=false drain=false | no-flush-before-stop: the device runs a request of a queue that has stopped
END

# These are legal.
while read -ra words; do
  exits 0 "$cqcheck" "${faulty[@]}" "${words[@]/#/--set=}"
done <<'END'
bug=late_interrupt poller=own drain=false
bug=flush_in_reset wrs=1 resets=1 poller=own drain=false
bug=death bad_lkeys=true modify_to_err=true drain=false
bug=own_fence reads=false
bug=own_drain wrs=1
bug=stopped_lane reads=false
END

for pair in none:holds hidden_cqe:violated; do
  exits 0 "$cqcheck" "${faulty[@]}" --set unsignaled=true --set drain=false --set "bug=${pair%:*}"
  [[ $(verdict_of quiet-when-unsignaled) == "${pair#*:}" ]] || fail "$pair is not so"
done

# Only a long run fills so deep a queue.
deep=(fuzz "${faulty[@]:1}" --set wrs=2000 --set depth=300 --set bug=narrow_count
  --engine walks --time 30s --first --jobs 1 --seed 1 --out deep)
exits 1 "$cqcheck" "${deep[@]}"
says 'a queue that has room is called full'
jq -e '.campaign.rings[0] | .length == 300 and .peak > 255' \
  deep/result.json >/dev/null || fail 'the send queue did not fill'
exits 1 "$cqcheck" replay "$(trace_of refusal-is-accurate deep)" "${kernel[@]}"

# An allocation fails while the pool is filled.
pooled=("${faulty[@]}" --set wrs=0 --set cq_pool=true --set spares=true --set destroy=true)
exits 0 "$cqcheck" "${pooled[@]}"
edit drivers/infiniband/core/cq.c ib_alloc_cqs 'ib_free_cq\(cq\);' ''
exits 1 "$cqcheck" "${pooled[@]}"
has_cause 'no-leak: an allocation is never freed'
restore drivers/infiniband/core/cq.c

# Each request's hang is a cause, whether the run is stuck or goes round a loop.
for ticks in false true; do
  exits 1 "$cqcheck" "${faulty[@]}" --set bug=lost_cqe --set wrs=1 --set drain=false \
    --set sends=true --set atomics=true --set ticks=$ticks
  for kind in WRITE READ SEND atomic; do
    has_cause "eventually-completes: a finished send never completes (oldest: $kind)"
  done
done

# A trace that was saved before causes had tags excuses only its own.
invented=("${faulty[@]}" --set bug=invented_error --set wrs=1 --set drain=false
  --property error-has-cause)
exits 1 "$cqcheck" "${invented[@]}" --set writes=false
mkdir untagged
sed '/^cause:/s/ (.*//' "$(trace_of error-has-cause)" >untagged/read.trace
exits 0 "$cqcheck" "${invented[@]}" --set writes=false --known untagged
exits 1 "$cqcheck" "${invented[@]}" --known untagged

exits 2 "$cqcheck" "${faulty[@]}" --set bug=no_qp
says 'ib_create_qp() fails with -95 (EOPNOTSUPP)'

exits 0 "$cqcheck" "${faulty[@]}" --set wrs=1
[[ $(verdict_of terminal-is-final) == not-checked ]] || fail 'a rule holds that nothing judges'

# This consumer and the kit's have the same rules, and the same settings but for
# those that the manual names.
# shellcheck disable=SC2016  # These are Markdown's backquotes.
quoted() { grep -o '`[a-z_-]*`' | tr -d '`' | sort -u; }
same() { [[ -n $2 && $2 == "$3" ]] || fail "$1: $(diff <(echo "$2") <(echo "$3") || true)"; }
"$cqcheck" describe mana --json >kit.json
"$cqcheck" describe "${faulty[@]:1}" --json --set poller=own --set queries=1 --set resets=1 \
  --set destroy=true >ours.json
manual=$here/../docs/kernel-reference.md
rules=$(sed -n '/^## Properties/,/^## /p' "$here/../docs/contract.md" | cut -s -d'|' -f2 | quoted)
same 'some rule of the contract is never judged' "$rules" \
  "$(jq -r '.properties[] | select(.checked) | .name' ours.json | sort | comm -12 - <(echo "$rules"))"
our_settings=$(sed -n 's/^ *\(BOUND\|FEATURE\|ONE_OF\)(\([a-z_]*\),.*/\2/p' \
  <(sed '/($/{N;s/\n *//}' "$here/guest/consumer/settings.c") | sort)
kit_settings=$(perl -0777 -ne 'print "$1\n" while /cq::\w*(?:Parameter|Option|Feature)\(\s*"(\w+)"/g' \
  "$here/../model/verbs/options.h" | sort)
same 'the manual lists other settings' "$our_settings" \
  "$(sed -n "/^## The consumer's settings/,/^## /p" "$manual" | cut -s -d'|' -f2 | quoted)"
same 'the kit has settings that the manual does not account for' \
  "$(comm -13 <(echo "$our_settings") <(echo "$kit_settings"))" \
  "$(sed -n "/^Only a model's consumer has/,/^\$/p" "$manual" | quoted)"
meanings() {
  jq -c --arg names "$(comm -12 <(echo "$our_settings") <(echo "$kit_settings"))" \
    '.parameters[] | select(.name | IN($names | split("\n")[])) |
      [.name, (.default | type), (.values // []) - ["own"]]' "$1" | sort
}
same 'a setting differs between the consumers' "$(meanings kit.json)" "$(meanings ours.json)"

# siw, with two requests and a drain.
for file in siw.h siw_qp.c siw_verbs.c; do
  restore "$siw/$file"
done
headline=(check siw "${kernel[@]}" --set wrs=2 --set fences=true)
exits 0 "$cqcheck" "${headline[@]}" --property no-success-before-ack \
  --property no-flush-before-stop --property fenced-order
while read -r plant file property; do
  $plant
  exits 1 "$cqcheck" "${headline[@]}" --property "$property" --first
  found "$property"
  restore "$siw/$file"
done <<'END'
complete_read_when_sent siw_qp_tx.c no-success-before-ack
flush_while_sending     siw_verbs.c no-flush-before-stop
ignore_fences           siw_verbs.c fenced-order
END

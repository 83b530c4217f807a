# shellcheck shell=bash
# A harness's assumptions, tags and further settings, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${kernel?}"  # The caller sets these.

toy=("$here/testing/assumptions.c" "${kernel[@]}")
# is JSON FILTER: FILTER gives JSON for the last command's result.
is() {
  [[ $(jq -c "$2" cqcheck-out/result.json) == "$1" ]] ||
    fail "$2 is $(jq -c "$2" cqcheck-out/result.json), not $1"
}
needs='[.properties[] | {(.name): .findings[].needs_dropped}] | add'

exits 0 "$cqcheck" describe "${toy[@]}"
says 'answers-once (inferred)' 'Evidence: The driver keeps no count.'
exits 0 "$cqcheck" check "${toy[@]}"
says 'not confirmed by the vendor: answers-once, idle'
exits 1 "$cqcheck" check "${toy[@]}" --assume stated
says 'Assumptions dropped: answers-once, idle' 'The cause needs answers-once dropped'
# The second trace uses both drops, so only a search shows that one will do.
exits 1 "$cqcheck" check "${toy[@]}" --assume stated --without ordered
is '{"fresh":["ordered"],"single":["answers-once"]}' "$needs"
exits 0 "$cqcheck" report cqcheck-out --format html
says 'and needs ordered dropped'
cp "$(trace_of fresh)" stale.trace
exits 1 "$cqcheck" replay stale.trace "${kernel[@]}"
says 'The cause shows with just ordered dropped'
exits 0 "$cqcheck" minimize stale.trace "${kernel[@]}" -o short.trace
says 'The cause shows with just ordered dropped'
grep -qx 'without: ordered' short.trace || fail 'the trace has lost its assumptions'
exits 1 "$cqcheck" fuzz "${toy[@]}" --without ordered --without idle --first --jobs 1 --seed 1
is '{"fresh":["ordered"]}' "$needs"

# These steps make a choice that only the drop offers, and yet do not need it.
printf '%s\n' 'cqcheck-trace: 1' "model: ${toy[0]}" 'set: bug=1' 'without: ordered' '' \
  'driver until=blocked' 'device flag_first=false until=blocked' \
  'driver until=violation' >idle-choice.trace
exits 1 "$cqcheck" replay idle-choice.trace "${kernel[@]}"
says 'The cause needs no assumption dropped'

# A drop adds a property in front of the others.
exits 0 "$cqcheck" assumptions "${toy[@]}"
is '[["ordered"],["answers-once"],[]]' '[.properties[:3][].needs]'

exits 2 "$cqcheck" check "${toy[@]}" --without order
says "unknown assumption 'order'"
exits 2 "$cqcheck" check "${toy[@]}" --set misuse=1
says 'its assumptions differ between configurations'
exits 2 "$cqcheck" check "${toy[@]}" --set misuse=2
says "'ordered' is declared twice"
exits 2 "$cqcheck" check "${toy[@]}" --set misuse=3
says 'needs CQ_STATED'

# Only the further settings have the bug, and any --set leaves them out.
exits 1 "$cqcheck" fuzz "${toy[@]}" --time 10m --first --jobs 1 --seed 1
says 'runs with: bug=1' 'counts one twice, in driver (after an answer, with a bug)'
exits 1 "$cqcheck" fuzz "${toy[@]}" --set misuse=0 --without ordered --first --jobs 1 --seed 1
is '[]' .campaign.further

# shellcheck shell=bash
# The rxe harness and the subsystems under it, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${kernel?}" "${output?}"  # The caller sets these.

# shellcheck source=kernel/testing/rxe_edits.bash
source "$here/testing/rxe_edits.bash"

one_rxe_search=("$cqcheck" check rxe "${kernel[@]}" --set drain=false)
unpreempted=("${one_rxe_search[@]}" --set preempt=false --set wrs=2)
small_window=("${one_rxe_search[@]}" --set preempt=false --set reads=false
  --set lengths=2 --set window=0)

exits 0 "${one_rxe_search[@]}"
says "the local responder's task is not scheduled"
jq -e '.functions.reached | tostring | contains("rdma_restrack_add")' \
  cqcheck-out/result.json >/dev/null || fail 'no resource is tracked'
[[ $output != *shrunk* ]] || fail 'a constant is said to be shrunk'

# On old trees one default search has reorderings=0, unless the user says more.
"$cqcheck" check rxe "${kernel[@]}" --set reorderings=2 --max-time 1s >/dev/null || true
jq -e '[.searches[].params.reorderings] | unique == [2]' cqcheck-out/result.json \
  >/dev/null || fail 'a default search overrides --set'

# The real responder repeats a READ's response, and refuses a bad rkey.
exits 0 "${one_rxe_search[@]}" --set preempt=false --set writes=false \
  --set lengths=2 --set empty=false --set losses=1
says 'A search without preemption misses races'
exits 0 "${unpreempted[@]}" --set bad_rkeys=true \
  --property failure-is-reported --property wc-is-accurate
# A NAK from before a RESET is no failure of the next request.
exits 0 "${unpreempted[@]}" --set resets=1 --set reads=false --set bad_rkeys=true \
  --property no-success-before-ack
exits 0 "${small_window[@]}"
says 'RXE_MAX_UNACKED_PSNS is shrunk from 128 to 0'

# Datagrams go both ways, and rxe refuses the WRITE that marks a drain.
datagrams=("${unpreempted[@]}" --set sends=true --set receives=true --set qp_type=ud)
exits 0 "${datagrams[@]}" --property wc-is-accurate --property no-success-before-ack
exits 1 "$cqcheck" check rxe "${kernel[@]}" --set preempt=false --set sends=true \
  --set qp_type=gsi --set drain=true --property drain-is-complete
says '(oldest: datagram'

# Only a window that has really shrunk fills.
fail_at_full_window
ignore_fences
exits 0 "${unpreempted[@]}"
exits 1 "${small_window[@]}" --property error-has-cause
exits 1 "${unpreempted[@]}" --set fences=true
found fenced-order
restore $rxe/rxe_req.c

succeed_once_sent
exits 1 "${unpreempted[@]}" --property no-success-before-ack
exits 1 "$cqcheck" replay "$(trace_of no-success-before-ack)" "${kernel[@]}"
restore $rxe/rxe_req.c

echo '// cqcheck-shrink: RXE_MAX_ITERATIONS' >shrinks.c
exits 2 "$cqcheck" check shrinks.c "${kernel[@]}"
says shrinks.c:1 'cqcheck-shrink: CONSTANT in HEADER'

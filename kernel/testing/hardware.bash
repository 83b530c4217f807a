# shellcheck shell=bash
# The generic NIC's own checks and assumptions, on erdma, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${kernel?}" "${output?}"  # The caller sets these.

bug() { :; }
# shellcheck source=bench/edits/erdma.bash
source "$here/../bench/edits/erdma.bash"
small=(check erdma "${kernel[@]}" --set wrs=1 --set reads=false --set drain=false)
drain=(check erdma "${kernel[@]}" --set wrs=1 --set reads=false)
teardown=("${small[@]}" --set destroy=true --set poller=direct)

# This tree's poll races with its destroy, which the NIC has no part in.
passes_but_for_poll() {
  "$cqcheck" "$@" >verdict.txt || true
  jq -e '[.properties[] | select(.name != "memory-safe") | .findings[]?] == []' \
    cqcheck-out/result.json >/dev/null || fail "$(<verdict.txt)"
}

exits 0 "$cqcheck" "${small[@]}" --set failures=1
says 'not confirmed by the vendor: modify-stops'
grep -qE '^ +failure-is-reported +holds' <<<"$output" || fail 'no request has failed'
passes_but_for_poll "${teardown[@]}"
exits 1 "$cqcheck" "${teardown[@]}" --without modify-stops --without reset-stops
says 'no-flush-before-stop: '
exits 1 "$cqcheck" "${teardown[@]}" --without teardown-succeeds --set failed_commands=1
says 'command=refused'

erdma_doorbell_before_wqe
exits 1 "$cqcheck" "${small[@]}"
says 'a WQE is written to while the NIC owns it' 'a WQE that has the wrong opcode'
restore $erdma/erdma_qp.c

edit $erdma/erdma_qp.c erdma_post_recv_one "writeq$parentheses" ''
edit $erdma/erdma_qp.c kick_sq_db 'INDEX_MASK, \Kpi' 'pi - 3'
exits 1 "$cqcheck" "${small[@]}" --set receives=true
says 'a receive is accepted that the NIC has not' 'a doorbell goes backwards'
restore $erdma/erdma_qp.c

# A drain excuses no other WQE than its marker, no doorbell, and no failed
# command but its own.
erdma_write_in_drain
erdma_marker_rings_backwards
exits 1 "$cqcheck" "${drain[@]}"
says 'a WQE that nobody has posted' 'a doorbell goes backwards'
restore $erdma/erdma_verbs.c
restore $erdma/erdma_qp.c

erdma_no_drain_after_failure
exits 1 "$cqcheck" "${drain[@]}" --set modify_to_err=true --set failed_commands=1
says 'a drain returns with a request unhandled'
restore $erdma/erdma_verbs.c
restore $erdma/erdma_qp.c

erdma_free_before_stop
exits 1 "$cqcheck" "${teardown[@]}"
says 'no-free-before-stop: '
restore $erdma/erdma_verbs.c

# shellcheck shell=bash
# Reorderings, for tree_test.sh. It follows hardware.bash, and uses its erdma.
: "${here?}" "${cqcheck?}" "${tree?}" "${kernel?}"  # The caller sets these.
: "${small?run the part hardware first}"

exits 0 "$here/testing/litmus/check.py" "$cqcheck" "$tree"

# shellcheck source=bench/edits/barriers.bash
source "$here/../bench/edits/barriers.bash"
one_write=("${small[@]}" --set poller=direct)
exits 0 "$cqcheck" "${one_write[@]}"
says reorderings=1 'A run has at most 1' 'Not explored:'

# The two bugs are in different files, and each has causes of its own.
erdma_no_read_barrier
erdma_relaxed_doorbell
exits 0 "$cqcheck" "${one_write[@]}" --set reorderings=0
says 'misses missing barriers'
exits 1 "$cqcheck" "${one_write[@]}"
all_replays=$(for trace in $(jq -r '.properties[].findings[]?.trace' cqcheck-out/result.json); do
  "$cqcheck" replay "$trace" "${kernel[@]}" || true
done | tr -d '|' | tr -s ' \n' ' ')
for pattern in 'reordered: the load .*erdma_cq.c:[0-9]+ is made before the atomic load' \
  'A read barrier between the two' \
  'reordered: the store .*erdma_qp.c:[0-9]+ is seen after the write to a register at' \
  'A wmb\(\) between the two'; do
  grep -qE "$pattern" <<<"$all_replays" || fail "no trace says: $pattern"
done

# A trace from before there was such a bound has none.
trace=$(trace_of wqe-is-valid)
exits 1 "$cqcheck" replay "$trace" "${kernel[@]}"
sed 's/ reorderings=1//' "$trace" >unbounded.trace
"$cqcheck" replay unbounded.trace "${kernel[@]}" >replayed.txt 2>&1 || true
grep -q reorderings=0 replayed.txt || fail "$(<replayed.txt)"

cp -R "$(dirname "$trace")" reordered
exits 0 "$cqcheck" "${one_write[@]}" --known reordered

exits 1 "$cqcheck" fuzz "${one_write[@]:1}" --seed 1 --jobs 1 --time 60s --first --out fuzzed
grep -rqE 'delayed_store=true|old_load=true' fuzzed --include='*.trace' ||
  fail 'fuzz has reordered nothing'

# The same causes now need no reordering, and the known traces still show them.
edit "$erdma/erdma_qp.c" erdma_post_send 'sq_pi = qp->kern_qp.sq_pi;\K' \
  ' if (send_wr->opcode == IB_WR_RDMA_READ) kick_sq_db(qp, sq_pi + 1);'
exits 1 "$cqcheck" "${one_write[@]}" --set reads=true --known reordered
jq -e '[.properties[].findings[]? | select(.cause | contains("wrong opcode")) | .known] == [false]' \
  cqcheck-out/result.json >/dev/null || fail 'a reordering has hidden a plain bug'
restore "$erdma/erdma_cq.c"
restore "$erdma/erdma_qp.c"

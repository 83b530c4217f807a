# shellcheck shell=bash
# A search of kernel code gives the same on any number of processes and ranks,
# and after a kill. This is for tree_test.sh.
: "${here?}" "${cqcheck?}" "${tree?}" "${kernel?}" "${output?}"  # The caller sets these.

# This search restarts several times, and finds both hangs and other causes. It
# must last long enough to be killed, on a fast machine too.
shared=(check siw "${kernel[@]}" --set wrs=2 --set reads=true --set drain=true)

# outcome_of COMMAND...: sets $outcome to its counts, races, coverage and traces.
outcome_of() {
  rm -rf workers
  exits 1 "$@" --out workers
  outcome=$(
    jq -c '[.searches[].stats | .states, .transitions, .depth],
      del(.stats, .searches[].stats)' workers/result.json
    find workers -name '*.trace' | sort | xargs cat
  )
}

# agrees COMMAND...: its outcome is that of one process.
agrees() {
  outcome_of "$@"
  [[ $outcome == "$alone" ]] ||
    fail "it differs from one process: $(diff <(echo "$alone") <(echo "$outcome") | cut -c1-200)"
}

# kill_once_saved FILE COMMAND...: SIGKILL, once a save has changed that file.
# Of mpirun it kills a rank, so that mpirun ends the others.
kill_once_saved() {
  local file=$1 before job
  shift
  before=$(cksum 2>/dev/null <"$file" || true)
  "$@" >log 2>&1 &
  job=$!
  until [[ $(cksum 2>/dev/null <"$file") != "$before" ]] && grep -qsP '^states\t\d{5}' "${file%/*}/manifest"; do
    kill -0 "$job" || fail "it ended too soon: $(<log)"
    sleep 0.01
  done 2>/dev/null
  if [[ $1 == mpirun ]]; then
    pkill -KILL -n -P "$job"
  else
    kill -KILL "$job"
  fi
  wait "$job" 2>/dev/null || true
}

stage 'workers: processes'
outcome_of "$cqcheck" "${shared[@]}" --threads 1
alone=$outcome
agrees "$cqcheck" "${shared[@]}" --threads 3
jq -e '.stats.parallel_seconds > 0' workers/result.json >/dev/null || fail 'one process did it all'

stage 'workers: a helper that dies is an error'
"$cqcheck" "${shared[@]}" --threads 2 >log 2>&1 &
job=$! code=0
while kill -0 "$job" 2>/dev/null; do
  # A compiler has this name too, for a moment.
  helper=$(pgrep -n -P "$job" -x "${cqcheck##*/}" || true)
  sleep 0.02
  [[ $helper != "$(pgrep -n -P "$job" -x "${cqcheck##*/}")" ]] || kill -KILL "$helper" 2>/dev/null || true
done
wait "$job" || code=$?
output=$(<log)
((code == 2)) || fail "exit $code"
says 'a process of the search has'

stage 'workers: a killed search resumes'
saving=("$cqcheck" "${shared[@]}" --checkpoint kernel-saved --checkpoint-every 10ms)
kill_once_saved kernel-saved/restarts "${saving[@]}" --threads 1
kill_once_saved kernel-saved/states-0 "${saving[@]}" --threads 2
agrees "${saving[@]}"
agrees "${saving[@]}"
jq -e '.stats.resumed_states == .stats.states' workers/result.json >/dev/null ||
  fail 'the finished search was made again'

if command -v mpirun >/dev/null && [[ -e ${cqcheck%/*}/cqcheck-mpi.so ]]; then
  stage 'workers: ranks'
  # shellcheck source=cluster/local_ranks.bash
  source "$here/../cluster/local_ranks.bash"
  agrees "${mpirun[@]}" 1 "$cqcheck" "${shared[@]}"
  kill_once_saved ranks-saved/states-0 "${mpirun[@]}" 2 "$cqcheck" "${shared[@]}" \
    --checkpoint ranks-saved --checkpoint-every 10ms
  agrees "${mpirun[@]}" 2 "$cqcheck" "${shared[@]}" --threads 2 --checkpoint ranks-saved
  agrees "${mpirun[@]}" 2 "$cqcheck" "${shared[@]}" --checkpoint ranks-saved
  agrees "${mpirun[@]}" 4 "$cqcheck" "${shared[@]}"
  jq -e '.stats.rank_states | min > 0' workers/result.json >/dev/null || fail 'a rank had no states'
fi

stage 'workers: default searches side by side'
cp "$here"/testing/review_driver.[ch] "$tree/drivers/infiniband"
outcome_of "$cqcheck" check "$here/testing/review_harness.c" "${kernel[@]}" --threads 1
alone=$outcome
agrees "$cqcheck" check "$here/testing/review_harness.c" "${kernel[@]}" --threads 2

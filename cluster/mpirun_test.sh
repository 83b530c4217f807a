#!/usr/bin/env bash
# Usage: mpirun_test.sh PROGRAM
#
# Real ranks under the real mpirun, on this machine only, and real kills.
program=$(readlink -f "$1")
unruly=$(dirname "$(readlink -f "$0")")/../cli/unruly_model.cc
if ! command -v mpirun >/dev/null || [[ ! -e ${program%/*}/cqcheck-mpi.so ]]; then
  echo 'Skipped: there is no Open MPI; scripts/install-deps mpi installs it.'
  exit 77
fi
# shellcheck source=cluster/local_ranks.bash
source "$(dirname "$(readlink -f "$0")")/local_ranks.bash"
# shellcheck source=scripts/expect.bash
source "$(dirname "$(readlink -f "$0")")/../scripts/expect.bash"

# The counts, the verdicts and the traces' lengths of the last run.
outcome() {
  jq -c '[(.stats | .states, .transitions, .depth),
    (.properties[] | .name, .verdict, [.findings[].steps])]' \
    cqcheck-out/result.json
}

holds() {
  jq -e "$1" cqcheck-out/result.json >/dev/null || fail "not true: $1"
}

# kills WHOM COMMAND...: SIGKILL for the command `itself`, or for its last
# `child`, once the checkpoint in saved/ has some states.
kills() {
  local whom=$1 job victim code=0
  shift
  "$@" --checkpoint saved --checkpoint-every 10ms >log 2>&1 &
  job=$!
  until grep -qsP '^states\t\d{6}' saved/manifest; do
    kill -0 "$job" || fail "it ended too soon: $(<log)"
    sleep 0.01
  done
  victim=$job
  [[ $whom == itself ]] || victim=$(pgrep -n -P "$job")
  kill -KILL "$victim"
  wait "$job" 2>/dev/null || code=$?
  output=$(<log)
  ((code > 3)) || fail "exit $code after a kill"
  [[ $output != *holds* ]] || fail 'a pass after a kill'
  holds '.verdict == "inconclusive"'
}

buggy=("$program" check qpflush --set early_flush=1)
exits 1 "${buggy[@]}"
alone=$(outcome)
for ranks in 1 2 4; do
  exits 1 "${mpirun[@]}" "$ranks" "${buggy[@]}"
  [[ $(outcome) == "$alone" ]] || fail "$(outcome) on $ranks, not $alone"
done
says 'Ranks: 4, each with'
holds '.stats | [.rank_states[] / .states] | 0.23 < min and max < 0.27'

long=("$program" check twophase --set n=8 --no-reduce --threads 1)
exits 0 "${long[@]}"
alone=$(outcome)
kills itself "${long[@]}"
exits 0 "${long[@]}" --checkpoint saved
[[ $(outcome) == "$alone" ]] || fail "$(outcome) on resuming, not $alone"
holds '.stats | 0 < .resumed_states and .resumed_states < .states'
rm -r saved
kills child "${mpirun[@]}" 4 "${long[@]}"
exits 0 "${mpirun[@]}" 4 "${long[@]}" --checkpoint saved
[[ $(outcome) == "$alone" ]] || fail "$(outcome) on resuming, not $alone"
holds '.stats | 0 < .resumed_states and .resumed_states < .states'

exits 2 "${mpirun[@]}" 1 "$program" check twophase : -n 1 "$program" check none
says "rank 1: unknown model 'none'"
exits 2 "${mpirun[@]}" 2 "$program" list
says 'only check and fuzz can use several ranks'

# broken DEED PLACE CAUSE: the model does that on rank 1 only.
broken() {
  local check=("$program" check "$unruly" --set last=50 --max-memory 256M)
  exits 2 "${mpirun[@]}" 1 "${check[@]}" : \
    -n 1 env "UNRULY_DEED=$1" "UNRULY_PLACE=$2" "${check[@]}"
  holds ".error | contains(\"$3\")"
}
broken _exit static 'it called _exit()'
broken allocate action '--max-memory allows, in or after the action advance'
broken pause action 'as if blocked, in or after the action advance'

exits 1 "${mpirun[@]}" 3 "$program" fuzz qpflush --set early_flush=1 \
  --time 1s --jobs 1 --no-seeds
says '3 jobs on 3 ranks'
exits 0 "$program" replay --regress cqcheck-out/fuzz-*/findings

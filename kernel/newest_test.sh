#!/usr/bin/env bash
# Usage: kernel/newest_test.sh CQCHECK [TREE]
#
# A small search of each harness on a second tree, since the kernel's interfaces
# keep changing. TREE, or else $CQCHECK_NEWEST_KERNEL, is a source tree or its
# archive.
here=$(dirname "$(readlink -f "$0")")
given=${2-${CQCHECK_NEWEST_KERNEL-}}
if [[ -z $given ]]; then
  echo 'Skipped: no kernel tree is given.'
  exit 77
fi
cqcheck=$(readlink -f "$1")
given=$(readlink -e "$given") || { echo "There is no ${2-$CQCHECK_NEWEST_KERNEL}." >&2 && exit 1; }
# shellcheck source=scripts/expect.bash
source "$here/../scripts/expect.bash"
# shellcheck source=kernel/testing/unpack.bash
source "$here/testing/unpack.bash"
export XDG_CACHE_HOME=$scratch/cache
tree=$(unpacked "$given")

# passes HARNESS ARGUMENT...: and the compiler says nothing.
passes() {
  "$cqcheck" check "$@" --kernel "$tree" --quiet >verdict.txt 2>noise.txt ||
    fail "exit $? from $*: $(cat noise.txt verdict.txt)"
  [[ ! -s noise.txt ]] || fail "$1 prints: $(<noise.txt)"
  grep -qE '^ +no-success-before-ack +holds' verdict.txt || fail "$1 judges no success"
}

passes mlx5-umr --set faults=0
for harness in core siw rxe erdma hns ionic irdma mlx5; do
  passes "$harness" --set wrs=1 --set reads=false --set drain=false
done
passes mana --set wrs=2

exits 0 "$cqcheck" new erdma --kernel "$tree"
says 'cqcheck check erdma.c --kernel'
grep -qx '//   drivers/infiniband/hw/erdma/erdma_cq.c' erdma.c || fail 'no file is suggested'
passes erdma.c
grep -q 'Search 2 changes' verdict.txt || fail 'there is only one default search'
# It lacks CQ_PAYLOADS, so it may give requests lengths of its own.
sed 's/\.qp = the_qp/.byte_len = 4, &/' erdma.c >lengths.c
passes lengths.c
sed -i '/cq_finished(/d' erdma.c
exits 1 "$cqcheck" check erdma.c --kernel "$tree"
says 'a request succeeds that'

# The set-up reaches one name, and the error has the other as well.
sed -i '/core\/cq\.c$/d' erdma.c
exits 2 "$cqcheck" check erdma.c --kernel "$tree"
says '__ib_alloc_cq, which is not defined' 'drivers/infiniband/core/cq.c: __ib_alloc_cq,' ib_free_cq

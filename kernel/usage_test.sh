#!/usr/bin/env bash
# Usage: kernel/usage_test.sh CQCHECK
#
# What --kernel says to bad input. None of it needs a real tree.
cqcheck=$(readlink -f "$1")
# shellcheck source=scripts/expect.bash
source "$(dirname "$(readlink -f "$0")")/../scripts/expect.bash"

# refuses TEXT ARGUMENT...
refuses() {
  exits 2 "$cqcheck" check "${@:2}"
  says "$1"
}

# tree NAME VERSION PATCHLEVEL
tree() {
  mkdir -p "$1/arch/x86" "$1/kernel"
  printf 'VERSION = %s\nPATCHLEVEL = %s\nSUBLEVEL = 0\n' "$2" "$3" >"$1/Makefile"
  touch "$1/arch/x86/Makefile" "$1/kernel/bounds.c"
  echo 'int old;' >"$1/driver.c"
}
tree old 5 10
tree linux 6 1
echo '// cqcheck-source: driver.c' >mine.c

refuses 'add --kernel DIR' siw
refuses 'add --kernel DIR' mine.c
refuses '--patch needs a kernel source tree' mana --patch fix.patch
[[ $(uname -m) == x86_64 ]] || exit 0
refuses 'valid: core, erdma, hns, ionic, irdma, mana, mlx5, mlx5-umr, rxe, siw' qpflush --kernel linux
refuses 'nowhere is not a kernel source tree' siw --kernel nowhere
refuses 'old is Linux 5.10, which is not supported' siw --kernel old
exits 2 "$cqcheck" new mine2 --kernel nowhere
says 'nowhere is not a kernel source tree'
exits 2 "$cqcheck" new mine2 --from qpflush --kernel linux
says 'unknown harness'
exits 2 "$cqcheck" new mine --kernel linux
says 'mine.c exists already'
exits 0 "$cqcheck" new mine2 --from mlx5-umr --kernel linux
grep -q 'cqcheck-source: .*/umr.c' mine2.c || fail 'the harness was not copied'
refuses 'cannot read missing.c' missing.c --kernel linux
for line in 'source: ../up.c' 'source: /etc/x.c' 'sauce: driver.c' 'config: A B'; do
  printf '\n// cqcheck-%s\n' "$line" >bad.c
  refuses "bad.c:2: expected 'cqcheck-source: PATH'" bad.c --kernel linux
done
CQCHECK_CC=no-such-clang refuses 'apt-get install clang-19' siw --kernel linux
CQCHECK_CC=true refuses 'is another version' siw --kernel linux

command -v clang-19 >/dev/null || exit 0
# A build with a sanitizer, or without LLVM's headers, has no plugin.
if [[ ! -e ${cqcheck%/*}/llvm/plugin.so ]]; then
  refuses 'plugin.so, which was not built' siw --kernel linux
  exit 0
fi
refuses 'linux has no drivers/infiniband/sw/siw/siw_verbs.c' siw --kernel linux
printf '\xef\xbb\xbf/* cqcheck-source:\tother.c */\r\n' >windows.c
refuses 'linux has no other.c' windows.c --kernel linux
refuses 'cannot read missing.patch' mine.c --kernel linux --patch missing.patch
refuses 'holds no unified diff' mine.c --kernel linux --patch mine.c
printf -- '--- a/../x\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n' >up.patch
refuses 'outside the tree' mine.c --kernel linux --patch up.patch
refuses 'Set XDG_CACHE_HOME to a path with no spaces' mine.c --kernel linux

export XDG_CACHE_HOME=$scratch/cache
mkdir tools
ln -s "$(command -v clang-19)" "$(command -v ld)" tools
printf -- '--- a/driver.c\n+++ b/driver.c\n@@ -1 +1 @@\n-int other;\n+int new;\n' >stale.patch
PATH=$PWD/tools refuses 'apt-get install flex' mine.c --kernel linux
PATH=$PWD/tools refuses 'apt-get install git' mine.c --kernel linux --patch stale.patch
refuses 'stale.patch does not apply to linux' mine.c --kernel linux --patch stale.patch
says 'driver.c: patch does not apply'
refuses 'does not apply to linux' mine.c --kernel linux --patch - <stale.patch
printf -- '--- a/driver.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-int old;\n' >delete.patch
refuses 'linux has no driver.c once it is patched' mine.c --kernel linux --patch <(cat delete.patch)
[[ $(<linux/driver.c) == 'int old;' ]] || fail 'the tree was written to'

# shellcheck shell=bash
# What `review` says of patches to a toy driver, for tree_test.sh.
: "${here?}" "${cqcheck?}" "${tree?}" "${kernel?}"  # The caller sets these.

demo=drivers/infiniband/review_driver.c
cp "$here"/testing/review_driver.[ch] "$tree/drivers/infiniband"
cp "$here/testing/review_harness.c" demo.c
reviewing=("$cqcheck" review --harness demo.c --kernel "$tree")

# series SED-SCRIPT...: prints an mbox with a patch for each, in turn.
series() {
  local number=0 script
  cp "$tree/$demo" before
  for script; do
    sed -E "$script" before >after
    printf 'From 0 Mon Sep 17 00:00:00 2001\nSubject: [PATCH %d/%d] Step %d\n\n---\n' \
      $((++number)) $# "$number"
    diff -u --label "a/$demo" --label "b/$demo" before after && fail "$script changes nothing"
    mv after before
  done
}

# lists LIST PROPERTY...: the last review has exactly these in that list.
lists() {
  local listed
  listed=$(jq -r ".$1 | map(.property) | sort | join(\" \")" cqcheck-out/result.json)
  [[ $listed == "${*:2}" ]] || fail "$1: '$listed', not '${*:2}'"
}

holds() { jq -e "$1" cqcheck-out/result.json >/dev/null || fail "it is not so that $1"; }

stage 'review: old causes keep their identity'
series 's/\bsubmit\b/enqueue/; s/\bstopped\b/halted/g; s/void demo_drain\(void\) \{/static noinline void spin(void) {/
    $ a void demo_drain(void) { spin(); }' \
  's/^  WARN_ON\(halted\);/  check_running();/
    s/^\/\/ It warns.*/static noinline void check_running(void) { WARN_ON(READ_ONCE(halted)); }\nstatic atomic_t calls;/
    s/^  if \(READ_ONCE\(halted/  atomic_inc(\&calls); atomic_inc(\&calls); pr_debug("posts");\n&/
    s/^  spin_lock\(&lock\);/  atomic_inc(\&calls);\n&/' >harmless.mbox
exits 0 "${reviewing[@]}" harmless.mbox
lists introduced
lists fixed
lists unchanged eventually-completes memory-safe no-warning
says 'known violation of memory-safe'
holds '.harnesses[0].cached_searches == 0'

# The first use of per-CPU data gives the harness a parameter.
series 's/^  depth \+= 1;/&\n  this_cpu_inc(posted);/
    s/^static int depth;/&\n#include <linux\/percpu.h>\nDEFINE_PER_CPU(int, posted);/' >per-cpu.mbox
exits 0 "${reviewing[@]}" per-cpu.mbox --set drain=false

stage 'review: an old cause hides no new bug of its name'
# The old warning needs a race, and its trace is shorter.
warns_later='s/^  WARN_ON\(stopped\);/  stopped |= kind == DEMO_LARGE \&\& READ_ONCE(depth) == 1;\n&/'
series 's/depth \+= 1/++depth/' "$warns_later" 's/\+\+depth/depth++/' >masked.mbox
exits 1 "${reviewing[@]}" - <masked.mbox
lists introduced no-warning
lists unchanged eventually-completes memory-safe no-warning
says 'introduced: demo.c: no-warning' 'Step 2' '> +  stopped |=' 'do not show it there'
holds '.harnesses[0].cached_searches == 2'
exits 1 "$cqcheck" replay "$(jq -r '.introduced[0].trace' cqcheck-out/result.json)" \
  "${kernel[@]}" --patch masked.mbox
exits 0 "$cqcheck" compare demo.c "${kernel[@]}" --patch masked.mbox
holds '.runs | length == 2'
says 'patched breaks no-warning' 'by new steps'

series 's/^  submit\(kind\);/&\n  account();/
    s/^void demo_post.*/static noinline void account(void) {\n  if (!READ_ONCE(stopped)) {\n    spin_lock(\&lock); WARN_ON(stopped); spin_unlock(\&lock);\n  }\n}\n&/' >twin.mbox
exits 1 "${reviewing[@]}" twin.mbox --set drain=false
lists introduced no-warning

stage 'review: a range of commits'
in_git() { git -C "$tree" -c user.name=test -c user.email=test@example.org "$@"; }
in_git init -q
cp --remove-destination "$(readlink -f "$tree/Makefile")" "$tree"
in_git add Makefile "$demo"
in_git commit -qm base
in_git apply "$PWD/twin.mbox"
in_git commit -qam 'Count the posts'
exits 1 "${reviewing[@]}" HEAD~..HEAD --set drain=false
lists introduced no-warning
says 'Count the posts'
in_git reset -q --hard HEAD~
rm -rf "$tree/.git"

stage 'review: a fix'
series 's/^  WARN_ON\(stopped\);//; s/^    \*no_buffer = 1;/    return;/' >fix.mbox
exits 0 "${reviewing[@]}" fix.mbox --set drain=false
lists fixed memory-safe no-warning
lists unchanged
exits 3 "${reviewing[@]}" fix.mbox --max-time 0.001s
says 'time limit'

stage 'review: other settings and the fuzzer reach lines, and the rest is inconclusive'
series 's/depth \+= 2;/WRITE_ONCE(depth, depth + 2);/; s/depth = ([34]);/WRITE_ONCE(depth, \1);/' >far.mbox
exits 3 "${reviewing[@]}" far.mbox
lists introduced
holds "[.unreached[].line] == [$(grep -n 'depth = 4' "$tree/$demo" | cut -d: -f1)]"
holds "[.sampled[].line] == [$(grep -n 'depth = 3' "$tree/$demo" | cut -d: -f1)]"
# Only the fuzzer gets this far: to the old warning, and to a loop.
series 's/depth = 3;/stopped = true; do_submit(); while (kind) { spin_lock(\&lock); spin_unlock(\&lock); }/
    s/^static noinline void submit.*/static bool forced;\n#define do_submit() (forced = true, submit(0))\n&/
    s/if \(READ_ONCE\(stopped\)\)/if (READ_ONCE(stopped) \&\& !forced)/' >deep.mbox
exits 1 "${reviewing[@]}" deep.mbox
holds '[.introduced[].property] | unique == ["eventually-completes", "no-warning"]'

# The other setting's search ends in an error, after it has found a bug.
series 's/depth \+= 2;/&\n    WARN_ON(depth == 2);\n    if (depth > 4) demo_missing();/
    s/^static int depth;/&\nvoid demo_missing(void);/' >faulty.mbox
exits 1 "${reviewing[@]}" faulty.mbox
lists introduced no-warning

stage 'review: a series that takes a search away is inconclusive'
series 's/return 1;/return 0;/' >refuses.mbox
exits 3 "${reviewing[@]}" refuses.mbox
says 'drain=true'
exits 2 "${reviewing[@]}" refuses.mbox --set drain=true
says "unknown parameter 'drain'"

stage 'review: a deleted branch counts only if the base took it'
series '/if \(kind > DEMO_BROKEN/,+2d' >dead.mbox
exits 3 "${reviewing[@]}" dead.mbox --set drain=false
holds "[.unreached[].line] == [$(grep -n 'kind > DEMO_BROKEN' "$tree/$demo" | cut -d: -f1)]"
series '/if \(kind > DEMO_BROKEN/,+2d
    s/^  WARN_ON\(stopped\);/&\n  if (kind > DEMO_BROKEN) {\n  }\n  depth = 4;/' >scattered.mbox
exits 3 "${reviewing[@]}" scattered.mbox --set drain=false
holds ".unreached[-1].line == $(grep -n '^  submit(kind)' "$tree/$demo" | cut -d: -f1)"
series '/if \(kind == DEMO_BROKEN/,+2d' >live.mbox
exits 3 "${reviewing[@]}" live.mbox --set drain=true
exits 0 "${reviewing[@]}" live.mbox --set drain=false

stage 'review: no harness compiles the file'
exits 3 "$cqcheck" review fix.mbox "${kernel[@]}"
holds ".uncompiled == [\"$demo\"]"

# shellcheck shell=bash
# Which changed lines are said to have run, for tree_test.sh.
#
# covered.c.txt and covered.h.txt each hold a file before and after a patch,
# whose lines begin with + or -. A comment says "never" on each line that has to
# be listed; for a deleted line, that is the next.
: "${here?}" "${cqcheck?}" "${tree?}" "${kernel?}" "${output?}"  # The caller sets these.

covered=drivers/infiniband/covered
cp "$here/testing/coverage_harness.c" coverage.c
covering=("$cqcheck" check coverage.c "${kernel[@]}")

# diff_to FILE: prints the patch that turns the tree's FILE into standard input.
diff_to() { diff -u --label "a/$1" --label "b/$1" "$tree/$1" - || true; }

# never_ran LINES: the last check listed exactly these, each as FILE:LINE.
never_ran() {
  exits 0 diff <(printf '%s\n' "$1") <(jq -r \
    '[.unreached[] | "\(.file):\(.line)"] | join("\n")' cqcheck-out/result.json)
}

line_of() { grep -nF "$1" "$tree/$covered.c" | cut -d: -f1; }

for ending in c h; do
  both=$here/testing/covered.$ending.txt
  sed '/^+/d; s/^-//' "$both" >"$tree/$covered.$ending"
  sed '/^-/d; s/^+//' "$both" >"patched.$ending"
  diff_to $covered.$ending <"patched.$ending"
done >all.patch
listed=$(grep -nE '/[/*] never' patched.[ch] | cut -d: -f1,2 | sed "s|^patched|$covered|")

# Every kind of line, however it is searched.
exits 0 "${covering[@]}" --patch all.patch
says "But $(wc -l <<<"$listed") changed lines" "Never ran in $covered.h: 10-11, 28-29,"
never_ran "$listed"
for option in --no-reduce --first --set=switch_at={locks,atomics,accesses}; do
  exits 0 "${covering[@]}" --patch all.patch "$option"
  never_ran "$listed"
done

# Functions and races. From here on the patch is part of the tree.
cp patched.c "$tree/$covered.c"
cp patched.h "$tree/$covered.h"
exits 0 "${covering[@]}" --races
race=covered.c:$(line_of '++shared')
says "$race and $race, on shared" 'Functions reached'
# shellcheck disable=SC2016  # It is a variable of jq.
exits 0 jq -e --arg line "${race#*:}" '
  ([.functions.unreached[].name] | contains(["unreached", "stop"])) and
  ([.functions.reached[].name] | contains(["in_first_search", "in_second_search"])) and
  any(.races[]; .field == "shared" and .first.line == ($line | tonumber)) and
  (has("unreached") | not)' cqcheck-out/result.json
exits 0 "$cqcheck" report cqcheck-out --format html
says "Not reached in $covered.c" "$race and $race"

# If no line runs there is no verdict, whatever comments change in code that does.
sed 's/act(8)/act(-8)/; s|act(15);|& /* New. */|' patched.c | diff_to $covered.c >idle.patch
exits 3 "${covering[@]}" --patch idle.patch
says 'no line that the patch changes ever ran' "covered.c: $(line_of 'act(8)')"
[[ $output != *holds* ]] || fail 'a property is said to hold'
exits 1 "${covering[@]}" --patch idle.patch --set fails=1

# Only the runs that are searched count, and not those that learn the races.
sed 's/act(44)/act(-44)/' patched.c | diff_to $covered.c >choice.patch
printf '%s\n' 'cqcheck-trace: 1' 'model: coverage.c' '' 'caller in=call chosen=false' >start.trace
exits 0 "${covering[@]}" --patch choice.patch
exits 3 "${covering[@]}" --patch choice.patch --from start.trace
says 'no line that the patch changes ever ran'

# A later patch moves the lines of an earlier one. A line has run if it has in
# any search that was made, or in the set-up of one.
sed -E 's/act\((4[012])\)/act(-\1)/' patched.c | diff_to $covered.c >searches.patch
sed '1a /* One more line. */' patched.c | diff_to $covered.c >move.patch
series=(--patch searches.patch --patch move.patch)
moved() { echo "$covered.c:$(($(line_of "$1") + 1))"; }
exits 0 "${covering[@]}" "${series[@]}"
says 'Changed lines of code that ran: 3 of 3'
exits 0 "${covering[@]}" "${series[@]}" --set usual=0
never_ran "$(moved 'act(40)' && moved 'act(42)')"

# A patch leads back to text that has been compiled before, with no marks.
sed 's/INNER 4/INNER 6/' patched.h | tee macro.h >"$tree/$covered.h"
exits 0 "${covering[@]}"
cp patched.h "$tree/$covered.h"
diff_to $covered.h <macro.h >macro.patch
exits 0 "${covering[@]}" --patch macro.patch

# Another driver's constant has the same name as one that is used.
{
  sed '1a /* Harmless. */' patched.c | diff_to $covered.c
  printf '%s\n' '--- /dev/null' "+++ b/${covered}_too.h" '@@ -0,0 +1 @@' '+#define OUTER 1'
} >elsewhere.patch
exits 3 "${covering[@]}" --patch elsewhere.patch
never_ran "${covered}_too.h:1"

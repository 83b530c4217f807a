#!/usr/bin/env bash
# Usage: edits_test.sh PROGRAM
#
# A campaign on a model file that is edited between commands.
program=$1
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/expect.bash
source "$here/../scripts/expect.bash"

mkdir loader
cp "$here/../loader/faulty_model.cc" model.cc
cp "$here/../loader/faulty_limit.h" loader/

# part CODE RESUMED: runs part of a long campaign, and checks whether it resumed.
part() {
  exits "$1" "$program" fuzz model.cc --time 1h --max-time 1s --jobs 1 --out out
  jq -e ".campaign.resumed == $2" out/result.json >/dev/null ||
    fail "resumed is not $2"
}

echo 'The same model resumes, even if it is compiled again.'
part 3 false
rm -r "$XDG_CACHE_HOME"
part 3 true

echo 'After an edit to a header, the old runs do not count.'
sed -i 's/kLimit = 3/kLimit = 2/' loader/faulty_limit.h
part 1 false
says 'a new one begins'

echo 'A model that does not compile leaves no earlier verdict.'
echo 'nonsense' >>model.cc
exits 2 "$program" fuzz model.cc --out out
exits 0 "$program" report out --format junit
says '<error' 'does not compile'
jq -e 'has("error") and (has("verdict") | not)' out/result.json >/dev/null ||
  fail 'result.json is an old one'

#!/usr/bin/env bash
# Usage: examples_test.sh CQCHECK
#
# Checks each example, compiled on demand, against its row in README.md.
set -euo pipefail
cqcheck=$1
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=model/verbs/testing.sh
source "$here/../model/verbs/testing.sh"

for example in "$here"/*.cc; do
  row=$(grep -F "]($(basename "$example"))" "$here/README.md") ||
    fail "README.md has no row for $example"
  IFS='|' read -r _ _ _ _ property clause steps _ <<<"$(sed -E 's/ *[|] */|/g; s/`//g' <<<"$row")"
  expect_cause "$property" "$clause" "$example" --variant buggy
  [[ $(shortest "$property" "$clause") == "$steps" ]] ||
    fail "the shortest trace does not have $steps steps"
  expect_clean_pass "$example" --variant fixed
done

#!/usr/bin/env bash
# Usage: tutorial_test.sh PROGRAM
#
# Runs the `console` blocks of tutorial.md in order. Each command must print
# what the page shows, where a line `...` stands for any text, and must exit 0
# unless `echo $?` follows it.
PATH=$(dirname "$1"):$PATH
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/expect.bash
source "$here/../scripts/expect.bash"

fence='```'
commands=()
patterns=()
while IFS= read -r line; do
  if [[ $line == '$ '* ]]; then
    commands+=("${line#$ }")
    patterns+=('')
  elif [[ $line == ... ]]; then
    patterns[-1]+='*'
  else
    patterns[-1]+=${line//[^[:alnum:]]/\\&}$'\n'
  fi
done < <(sed -n "/^${fence}console$/,/^$fence$/{/^$fence/!p}" "$here/tutorial.md")
((${#commands[@]} > 10)) || fail 'the page has lost its commands'

code=0
for i in "${!commands[@]}"; do
  echo "\$ ${commands[i]}"
  before=$code
  code=0
  bash -c "(exit $before); ${commands[i]}" >"$scratch/stdout" || code=$?
  output=$(cat "$scratch/stdout" && echo .)
  # shellcheck disable=SC2053  # The right side is meant as a pattern.
  [[ ${output%.} == ${patterns[i]} ]] || fail 'the page shows other output than:'
  [[ $code == 0 || ${commands[i + 1]-} == 'echo $?' ]] || fail "exit $code"
done

#!/usr/bin/env bash
# Usage: driver_test.sh CQCHECK
#
# The supplied parts raise no false alarm for a correct driver, catch a wrong
# one, and refuse a model that misuses them.
set -euo pipefail
cqcheck=$1
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=model/verbs/testing.sh
source "$here/testing.sh"

template=$here/../template/driver.cc
expect_clean_pass "$template"
expect_clean_pass "$template" --set wrs=2 --set qps=2 --set destroy=true \
  --set drain=false
sed 's/return !hw.cqes(cq).empty();/return false;/' "$template" >broken.cc
expect_cause no-lost-wakeup 'the consumer sleeps on a completion' broken.cc

driver=$here/test_driver.cc
for setting in range=true wr_details=true shared_cq=false signal_all=true \
  notify=false poller=workqueue poller=direct arm_after_full_poll=true \
  destroy=true drain=true faults=0 resets=0; do
  expect_clean_pass "$driver" --set "$setting"
done

expect_clean_pass "$driver" --without error-stops-qp
expect_cause unsignaled-is-silent 'an unsignaled send completes' \
  "$driver" --without unsignaled-gives-no-cqe
expect_cause eventually-completes 'a stopped queue is never flushed' \
  "$driver" --without flushes-late-posts

mistake=("$driver" --set wrs=2 --set)
expect_cause at-most-once 'a request completes that is not outstanding' \
  "${mistake[@]}" mistake=keeps_cqes
expect_cause at-most-once 'a request completes that is not outstanding' \
  "${mistake[@]}" mistake=repeats_cqe
expect_cause no-flush-before-stop 'a request is handed back' \
  "${mistake[@]}" mistake=never_stops
expect_cause eventually-completes 'a blocking call never returns' \
  "${mistake[@]}" mistake=never_returns
expect_cause eventually-completes 'a QP in ERR is never stopped' \
  "${mistake[@]}" mistake=ignores_err
expect_cause no-queue-overflow 'a doorbell overfills' \
  "${mistake[@]}" mistake=overfills --set depth=1

expect_error 'must return how many times' "${mistake[@]}" mistake=miscounts
expect_error 'only poll_cq() may' "${mistake[@]}" mistake=completes_in_post
expect_error 'does not list' "${mistake[@]}" mistake=breaks_unlisted_rule

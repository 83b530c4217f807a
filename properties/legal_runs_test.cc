// What real drivers do that must raise no alarm. monitor_testing.h explains the
// scripts.

#include "gtest/gtest.h"
#include "properties/contract.h"
#include "properties/growable.h"
#include "properties/monitor_testing.h"

namespace cq::testing {
namespace {

struct Legal {
  const char* what;
  const char* script;
  EventKinds events = kAllEvents;
};

constexpr Legal kLegal[] = {
    {"a list stops at its first refused request",
     "post; post; refuse; finish 0; complete 0 ok"},
    {"a send before RTS is dropped",
     "post; not_owed 0; modify RTS; post; poll 1 ok", kLog},
    {"a send before RTS runs later", "post; not_owed 0; modify RTS; poll 0 ok",
     kLog},
    {"a dead device refuses posts", "fault; stop; post; refuse"},
    {"ERR accepts and flushes",
     "modify ERR; stop; stop recv; post unsignaled; post recv;"
     "complete 0 recv flush; complete 0 flush"},
    {"a UD send error leads to SQE, and receives go on",
     "post; post; post recv; fail 0; stop; complete 0 error; complete 1 flush;"
     "finish 0 recv; complete 0 recv ok; restart; modify RTS; post; finish 2;"
     "complete 2 ok"},
    {"a flush from SQE is polled after the move to RTS",
     "post; post; fail 0; stop; complete 0 error; retire 1 flush; restart;"
     "modify RTS; post; finish 2; poll 1 flush; complete 2 ok"},
    {"queues and QPs on one CQ keep no order between them",
     "post; post recv; post qp1; poll 0 qp1 ok; poll 0 recv ok; poll 0 ok",
     kLog},
    {"a later completion retires unsignaled sends",
     "post unsignaled; post unsignaled; post; poll 2 ok", kLog},
    {"an unsignaled send that succeeded is reported as flushed",
     "post unsignaled; finish 0; modify ERR; complete 0 flush"},
    {"flushes come with no first error",
     "post; post; fault; stop; complete 0 flush; complete 1 flush"},
    {"a success is polled after a modify to ERR",
     "post; post; finish 0; modify ERR; stop; complete 0 ok; complete 1 flush"},
    {"a success is polled after a modify to ERR, in a log",
     "post; post; modify ERR; poll 0 ok; poll 1 flush", kLog},
    {"a fence waits for all earlier requests",
     "post; accept 0 lane1; post; post; accept 2 behind0 behind1; finish 0;"
     "finish 1; finish 2; complete 0 ok; complete 1 ok; complete 2 ok"},
    {"requests vanish at RESET",
     "post; post recv; modify RESET; modify RTS; post; accept 1 behind0;"
     "finish 1; complete 1 ok"},
    {"RESET purges an unpolled completion",
     "post; finish 0; retire 0 ok; modify RESET; post; finish 1;"
     "complete 1 ok"},
    {"an unpolled error survives RESET",
     "post; fail 0; retire 0 error; modify RESET; modify RTS; post; finish 1;"
     "poll 0 error; complete 1 ok"},
    {"an error from before RESET is polled before the next post",
     "post; modify RESET; modify RTS; poll 0 error; post; poll 1 ok", kLog},
    {"a fence waits for nothing that was kept from before RESET",
     "post; modify RESET keeps; post; accept 1 behind0; finish 1;"
     "complete 1 ok"},
    {"an unpolled completion survives destroy",
     "post; post; destroy; destroyed; poll 1 ok", kLog},
    {"a destroy under way owes nothing",
     "post; post; destroy; poll 1 flush; destroyed", kLog},
    {"another QP's completions survive a RESET",
     "post qp1; finish 0 qp1; modify RESET; complete 0 qp1 ok by_cqe"},
    {"events are spurious or merged", "sleep; wake; wake; sleep"},
    {"a flush waits for an error on the other, sleeping CQ",
     "split_cqs; post; post recv; sleep cq1; fail 0 recv; stop"},
    {"a drain gives up, and the flush comes later",
     "post; drain; modify ERR fails; drained gave_up; poll 0 flush", kLog},
};

template <typename Storage>
void ExpectLegalRunsToPass() {
  for (const Legal& legal : kLegal) {
    Script<Storage> script(legal.events);
    script.Run(legal.script);
    EXPECT_EQ(script.outputs.AtEnd(), Findings{}) << legal.what;
  }
}

TEST(LegalRuns, WhatVariesAmongDriversIsAccepted) {
  ExpectLegalRunsToPass<InlineStorage>();
  ExpectLegalRunsToPass<GrowableStorage>();
}

}  // namespace
}  // namespace cq::testing

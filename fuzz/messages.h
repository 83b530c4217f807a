// The messages between a campaign's workers, its supervisor and its ranks.

#ifndef CQCHECK_FUZZ_MESSAGES_H_
#define CQCHECK_FUZZ_MESSAGES_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/child.h"

namespace cq {

// Each comment lists the message's parts.
enum class FuzzTopic : uint8_t {
  // Counters::Take(), and the index of the settings.
  kCounters = static_cast<uint8_t>(Topic::kFirstCustom),
  kRun,      // Encoded moves, and the corpus file that they came from, if any.
  kFinding,  // A trace, and its Minimality as a digit.
  kFault,    // A trace, FaultKey(), the message, and whether it can be shrunk.
  kSlow,     // An action that does not return, and the seconds that it cost.
  kStartup,  // The index of the startup trace that is about to be tried.
  kStep,     // The index and the text of a step that is about to be taken.
  kDied,     // How a job's worker died.
  // The rest pass only between ranks, which also forward those above.
  kReady,  // How many jobs the rank has.
  kTask,   // See TaskMessage().
  kIdle,   // The job whose task is over.
  kStop,
  kInterrupted,
};

inline Message FuzzMessage(FuzzTopic topic,
                           std::vector<std::string> parts = {}) {
  return {static_cast<Topic>(topic), std::move(parts)};
}

inline FuzzTopic TopicOf(const Message& message) {
  return static_cast<FuzzTopic>(message.topic);
}

}  // namespace cq

#endif  // CQCHECK_FUZZ_MESSAGES_H_

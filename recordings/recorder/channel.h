// The recorded process's end of the ring.

#ifndef CQCHECK_RECORDINGS_RECORDER_CHANNEL_H_
#define CQCHECK_RECORDINGS_RECORDER_CHANNEL_H_

#include <cstdint>

#include "recordings/recorder/ring.h"

namespace cq::recorder {

// Null if this process is not being recorded. The other functions may be called
// only if it is.
Ring* Attach();

uint32_t NowMs();

// Stamps the message, unless it has a time. It waits while the ring is full,
// does nothing once the recorder has gone, and leaves errno alone.
void Send(Message message);

uint8_t DeviceIndex(const char* name);

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_CHANNEL_H_

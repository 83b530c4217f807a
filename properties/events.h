// The types with which a front end reports events to the contract.

#ifndef CQCHECK_PROPERTIES_EVENTS_H_
#define CQCHECK_PROPERTIES_EVENTS_H_

#include <array>
#include <cstdint>
#include <string>

namespace cq {

enum class Side : uint8_t { kSend, kRecv };
inline constexpr std::array kSideNames = {"send", "recv"};

// A QP's sends are one work queue, however many rings the device has.
struct WorkQueue {
  int qp = 0;
  Side side = Side::kSend;
};

// Each work queue numbers its accepted requests from 0, and RESET does not
// start again. A driver model keeps the number where the driver keeps wr_id.
struct Request {
  WorkQueue queue;
  uint64_t number = 0;
};

// The contract tells apart only these kinds of ib_wc_status.
enum class WcStatus : uint8_t { kSuccess, kFlush, kError };
inline constexpr std::array kWcStatusNames = {"SUCCESS", "FLUSH_ERR", "error"};

// The states to which a consumer moves a QP. INIT and RTR count as RESET.
enum class QpState : uint8_t { kReset, kRts, kErr };
inline constexpr std::array kQpStateNames = {"RESET", "RTS", "ERR"};

// What a driver does at RESET with the requests that it has not retired. Those
// that it keeps may still complete, but are not owed.
enum class Leftovers : uint8_t { kDiscarded, kKept };

// What made the driver act.
enum class Origin : uint8_t { kCall, kCqe, kWork, kTimer };

// A device may run a work queue's requests in two lanes, such as two rings,
// that stop separately or that a fence tells apart. A set of lanes is a mask.
using Lanes = uint8_t;
inline constexpr Lanes kAllLanes = 3;

// The kinds of event that a front end supplies, as a mask. Consumer events are
// always there.
using EventKinds = uint8_t;
inline constexpr EventKinds kDriverEvents = 1;
inline constexpr EventKinds kDeviceEvents = 2;
inline constexpr EventKinds kSleepEvents = 4;
inline constexpr EventKinds kAllEvents = 7;

// "send#2", or "qp1.send#2" beyond the first QP.
inline void AppendText(std::string& text, WorkQueue queue) {
  if (queue.qp != 0) {
    text += "qp" + std::to_string(queue.qp) + ".";
  }
  text += kSideNames[static_cast<int>(queue.side)];
}

inline void AppendText(std::string& text, Request request) {
  AppendText(text, request.queue);
  text += "#" + std::to_string(request.number);
}

inline void AppendText(std::string& text, WcStatus status) {
  text += kWcStatusNames[static_cast<int>(status)];
}

inline void AppendText(std::string& text, QpState state) {
  text += kQpStateNames[static_cast<int>(state)];
}

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_EVENTS_H_

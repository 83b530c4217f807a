// How the processes of one job, its ranks, reach each other. The plugin that
// speaks MPI includes only this, so the program itself needs no MPI library.

#ifndef CQCHECK_CLUSTER_TRANSPORT_H_
#define CQCHECK_CLUSTER_TRANSPORT_H_

#include <optional>
#include <string>

namespace cq {

struct Packet {
  std::string bytes;      // Less than 2 GiB.
  bool farewell = false;  // Nothing more will come from its sender.
};

// For the thread that made it. A transport that breaks ends the whole job.
class Transport {
 public:
  // Returns once all that it has sent has been received.
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // The ranks on this machine, this one included.
  virtual int ranks_here() const = 0;

  // Never waits. One rank's packets to another arrive in order.
  virtual void Send(int to, Packet packet) = 0;
  // Returns nothing only if none has come and `wait` is false.
  virtual std::optional<Packet> Receive(int from, bool wait) = 0;
};

}  // namespace cq

// The plugin's entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] cq::Transport* CqcheckTransportV1();

#endif  // CQCHECK_CLUSTER_TRANSPORT_H_

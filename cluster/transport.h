// How the processes of one job, its ranks, reach each other. MPI is behind this
// interface, in a plugin that includes only this header. So the program runs
// without MPI, and tests can use threads as ranks (thread_ranks.h).

#ifndef CQCHECK_CLUSTER_TRANSPORT_H_
#define CQCHECK_CLUSTER_TRANSPORT_H_

#include <optional>
#include <string>

namespace cq {

struct RankPacket {
  std::string bytes;      // Less than 2 GiB.
  bool farewell = false;  // Nothing more will come from its sender.
};

// Use it only on the thread that made it. If it breaks, the whole job ends.
class RankTransport {
 public:
  // Returns once all that it has sent has been received.
  virtual ~RankTransport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // The ranks on this machine, this one included.
  virtual int ranks_here() const = 0;

  // Never waits. One rank's packets to another arrive in order.
  virtual void Send(int to, RankPacket packet) = 0;
  // Returns nothing only if none has come and `wait` is false.
  virtual std::optional<RankPacket> Receive(int from, bool wait) = 0;
};

}  // namespace cq

// The plugin's entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] cq::RankTransport*
CqcheckTransportV1();

#endif  // CQCHECK_CLUSTER_TRANSPORT_H_

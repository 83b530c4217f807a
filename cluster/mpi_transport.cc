// The plugin that carries packets over MPI.

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <thread>
#include <utility>

#include "cluster/transport.h"

namespace cq {
namespace {

// MPI's own waits spin, which starves the very rank that is awaited when they
// share a core. This yields, and then sleeps for a tenth of the wait so far.
template <typename Done>
void AwaitPolitely(Done done) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!done()) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < std::chrono::microseconds(200)) {
      sched_yield();
    } else {
      std::this_thread::sleep_for(
          std::min<Clock::duration>(waited / 10, std::chrono::milliseconds(5)));
    }
  }
}

bool Completed(MPI_Request& request) {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

// No call's result is checked, since by default an error in MPI ends the job.
class MpiTransport final : public RankTransport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                        &machine);
    MPI_Comm_size(machine, &ranks_here_);
    MPI_Comm_free(&machine);
  }

  ~MpiTransport() override {
    AwaitPolitely([&] {
      DropDelivered();
      return sending_.empty();
    });
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int ranks_here() const override { return ranks_here_; }

  void Send(int to, RankPacket packet) override {
    Sending& sending = sending_.emplace_back(std::move(packet.bytes));
    MPI_Isend(sending.bytes.data(), static_cast<int>(sending.bytes.size()),
              MPI_BYTE, to, packet.farewell ? kFarewellTag : 0, MPI_COMM_WORLD,
              &sending.request);
  }

  std::optional<RankPacket> Receive(int from, bool wait) override {
    DropDelivered();
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    int found = 0;
    AwaitPolitely([&] {
      MPI_Improbe(from, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
      return found != 0 || !wait;
    });
    if (found == 0) {
      return std::nullopt;
    }
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    RankPacket packet{std::string(count, '\0'), status.MPI_TAG == kFarewellTag};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Imrecv(packet.bytes.data(), count, MPI_BYTE, &message, &request);
    AwaitPolitely([&] { return Completed(request); });
    return packet;
  }

 private:
  static constexpr int kFarewellTag = 1;

  struct Sending {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void DropDelivered() {
    while (!sending_.empty() && Completed(sending_.front().request)) {
      sending_.pop_front();
    }
  }

  int rank_ = 0;
  int size_ = 0;
  int ranks_here_ = 0;
  std::list<Sending> sending_;
};

}  // namespace
}  // namespace cq

cq::RankTransport* CqcheckTransportV1() { return new cq::MpiTransport(); }

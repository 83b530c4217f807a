// For tests: a job whose ranks are threads of this process.

#ifndef CQCHECK_CLUSTER_THREAD_RANKS_H_
#define CQCHECK_CLUSTER_THREAD_RANKS_H_

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "cluster/cluster.h"

namespace cq {

class ThreadTransport final : public RankTransport {
 public:
  struct Mailbox {
    std::mutex mutex;
    std::condition_variable filled;
    std::deque<RankPacket> packets;
  };

  // There is a mailbox for each pair of ranks.
  ThreadTransport(std::vector<Mailbox>& mailboxes, int rank, int size)
      : mailboxes_(mailboxes), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int ranks_here() const override { return size_; }

  void Send(int to, RankPacket packet) override {
    Mailbox& box = mailboxes_[rank_ * size_ + to];
    const std::lock_guard lock(box.mutex);
    box.packets.push_back(std::move(packet));
    box.filled.notify_one();
  }

  std::optional<RankPacket> Receive(int from, bool wait) override {
    Mailbox& box = mailboxes_[from * size_ + rank_];
    std::unique_lock lock(box.mutex);
    box.filled.wait(lock, [&] { return !wait || !box.packets.empty(); });
    if (box.packets.empty()) {
      return std::nullopt;
    }
    RankPacket packet = std::move(box.packets.front());
    box.packets.pop_front();
    return packet;
  }

 private:
  std::vector<Mailbox>& mailboxes_;
  const int rank_;
  const int size_;
};

// Each rank leaves with the status that `job` gives it.
inline void RunThreadRanks(int size,
                           const std::function<absl::Status(Cluster&)>& job) {
  std::vector<ThreadTransport::Mailbox> mailboxes(size * size);
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      Cluster cluster(std::make_unique<ThreadTransport>(mailboxes, rank, size));
      cluster.Leave(job(cluster));
    });
  }
}

}  // namespace cq

#endif  // CQCHECK_CLUSTER_THREAD_RANKS_H_

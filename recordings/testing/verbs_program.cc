// For tests: an ordinary verbs program, which knows nothing of the recorder. It
// is linked once with the mock and once with libibverbs.
//
// Usage: verbs_program SCENARIO ROUNDS
//
// It connects two RC QPs of the first device to each other, on one CQ, and
// prints how many completions it polled.

#include <infiniband/verbs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kDepth = 64;
constexpr uint32_t kBytes = 64;

void Require(bool holds,
             std::source_location where = std::source_location::current()) {
  if (!holds) {
    std::fprintf(stderr, "verbs_program: line %u fails\n", where.line());
    std::_Exit(70);
  }
}

class Loopback {
 public:
  Loopback(bool extended, bool shared, bool drains) : drains_(drains) {
    ibv_device** devices = ibv_get_device_list(nullptr);
    Require(devices != nullptr && devices[0] != nullptr);
    context_ = ibv_open_device(devices[0]);
    Require(context_ != nullptr);
    pd_ = ibv_alloc_pd(context_);
    memory_ = (ibv_reg_mr)(pd_, buffer_.data(), buffer_.size(),
                           IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    Require(memory_ != nullptr);
    part_ = {reinterpret_cast<uintptr_t>(buffer_.data()), kBytes,
             memory_->lkey};
    ibv_cq_init_attr_ex cq = {.cqe = 4 * kDepth};
    cq_ex_ = extended ? ibv_create_cq_ex(context_, &cq) : nullptr;
    cq_ = extended ? ibv_cq_ex_to_cq(cq_ex_)
                   : ibv_create_cq(context_, 4 * kDepth, nullptr, nullptr, 0);
    Require(cq_ != nullptr);
    ibv_srq_init_attr srq = {.attr = {kDepth, 1}};
    srq_ = shared ? ibv_create_srq(pd_, &srq) : nullptr;
    sender_ = CreateQp(nullptr, extended);
    receiver_ = CreateQp(srq_, false);
    sender_ex_ = extended ? ibv_qp_to_qp_ex(sender_) : nullptr;
    Connect(sender_, receiver_);
    Connect(receiver_, sender_);
  }

  void Receive(uint64_t wr_id) {
    ibv_recv_wr wr = {.wr_id = wr_id, .sg_list = &part_, .num_sge = 1};
    ibv_recv_wr* bad = nullptr;
    Require((srq_ != nullptr ? ibv_post_srq_recv(srq_, &wr, &bad)
                             : ibv_post_recv(receiver_, &wr, &bad)) == 0);
  }

  // An unsignaled WRITE, and then a signaled `last`.
  void PostPair(uint64_t wr_id, ibv_wr_opcode last, bool as_batch) {
    if (as_batch) {
      ibv_wr_start(sender_ex_);
      Build(wr_id, IBV_WR_RDMA_WRITE, 0);
      Build(wr_id + 1, last, IBV_SEND_SIGNALED);
      Require(ibv_wr_complete(sender_ex_) == 0);
      return;
    }
    std::array list = {Send(wr_id, IBV_WR_RDMA_WRITE, 0),
                       Send(wr_id + 1, last, IBV_SEND_SIGNALED)};
    list[0].next = &list[1];
    ibv_send_wr* bad = nullptr;
    Require(ibv_post_send(sender_, list.data(), &bad) == 0);
  }

  // The second of three has too many parts.
  void PostListThatIsRefused() {
    std::array<ibv_sge, 64> parts;
    parts.fill(part_);
    std::array list = {Send(901, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED),
                       Send(902, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED),
                       Send(903, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED)};
    list[0].next = &list[1];
    list[1].next = &list[2];
    list[1].sg_list = parts.data();
    list[1].num_sge = parts.size();
    ibv_send_wr* bad = nullptr;
    Require(ibv_post_send(sender_, list.data(), &bad) != 0 && bad == &list[1]);
  }

  // For the mock alone, which needs no real window.
  void BindWindow() {
    ibv_mw window = {.context = context_, .type = IBV_MW_TYPE_1};
    ibv_mw_bind bind = {.wr_id = 905, .send_flags = IBV_SEND_SIGNALED};
    Require(ibv_bind_mw(sender_, &window, &bind) == 0);
  }

  void AbortBatch() {
    ibv_wr_start(sender_ex_);
    Build(904, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);
    ibv_wr_abort(sender_ex_);
  }

  void Poll(bool extended) {
    if (!extended) {
      std::array<ibv_wc, 4> completions;
      const int count =
          ibv_poll_cq(cq_, completions.size(), completions.data());
      Require(count >= 0);
      polled_ += count;
      return;
    }
    ibv_poll_cq_attr attributes = {};
    if (ibv_start_poll(cq_ex_, &attributes) == 0) {
      do {
        ++polled_;
      } while (drains_ && ibv_next_poll(cq_ex_) == 0);
      ibv_end_poll(cq_ex_);
    }
  }

  void PollUntil(int total) {
    while (polled_ < total) {
      Poll(cq_ex_ != nullptr);
    }
  }

  void FailReceiver() {
    ibv_qp_attr state = {.qp_state = IBV_QPS_ERR};
    ibv_qp_init_attr creation;
    Require(ibv_modify_qp(receiver_, &state, IBV_QP_STATE) == 0);
    Require(ibv_query_qp(receiver_, &state, IBV_QP_STATE, &creation) == 0);
  }

  void AwaitEvent() {
    ibv_async_event event;
    Require(ibv_get_async_event(context_, &event) == 0);
    ibv_ack_async_event(&event);
  }

  void Close() {
    Require(ibv_destroy_qp(sender_) == 0 && ibv_destroy_qp(receiver_) == 0 &&
            ibv_destroy_cq(cq_) == 0);
  }

  int polled() const { return polled_; }

 private:
  ibv_qp* CreateQp(ibv_srq* srq, bool extended) {
    ibv_qp_init_attr_ex attributes = {
        .send_cq = cq_,
        .recv_cq = cq_,
        .srq = srq,
        .cap = {kDepth, kDepth, 1, 1},
        .qp_type = IBV_QPT_RC,
        .comp_mask = static_cast<uint32_t>(
            IBV_QP_INIT_ATTR_PD |
            (extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0)),
        .pd = pd_,
        .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_SEND};
    ibv_qp* qp = ibv_create_qp_ex(context_, &attributes);
    Require(qp != nullptr);
    return qp;
  }

  void Connect(ibv_qp* qp, const ibv_qp* peer) {
    ibv_qp_attr to = {
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = peer->qp_num,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = {.grh = {.hop_limit = 1}, .is_global = 1, .port_num = 1},
        .min_rnr_timer = 12,
        .port_num = 1,
        .timeout = 18,
        .retry_cnt = 7,
        .rnr_retry = 7};
    // The first GID that maps an IPv4 address.
    for (ibv_global_route& route = to.ah_attr.grh;; ++route.sgid_index) {
      Require(ibv_query_gid(context_, 1, route.sgid_index, &route.dgid) == 0);
      if (route.dgid.raw[0] == 0 && route.dgid.raw[11] == 255) {
        break;
      }
    }
    const auto move = [&](ibv_qp_state state, int mask) {
      to.qp_state = state;
      Require(ibv_modify_qp(qp, &to, IBV_QP_STATE | mask) == 0);
    };
    move(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                          IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                          IBV_QP_MIN_RNR_TIMER);
    // On iWARP this move is the kernel's.
    if (context_->device->transport_type != IBV_TRANSPORT_IWARP) {
      move(IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                            IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    }
  }

  ibv_send_wr Send(uint64_t wr_id, ibv_wr_opcode opcode, unsigned flags) {
    ibv_send_wr wr = {wr_id, nullptr, &part_, 1, opcode, flags};
    wr.wr.rdma = {part_.addr + kBytes, memory_->rkey};
    return wr;
  }

  void Build(uint64_t wr_id, ibv_wr_opcode opcode, unsigned flags) {
    sender_ex_->wr_id = wr_id;
    sender_ex_->wr_flags = flags;
    if (opcode == IBV_WR_SEND) {
      ibv_wr_send(sender_ex_);
    } else {
      ibv_wr_rdma_write(sender_ex_, memory_->rkey, part_.addr + kBytes);
    }
    ibv_wr_set_sge(sender_ex_, part_.lkey, part_.addr, part_.length);
  }

  const bool drains_;  // An extended poll goes on until the CQ is empty.
  std::array<char, 2 * kBytes> buffer_{};
  ibv_context* context_;
  ibv_pd* pd_;
  ibv_mr* memory_;
  ibv_sge part_;
  ibv_cq* cq_;
  ibv_cq_ex* cq_ex_;
  ibv_srq* srq_;
  ibv_qp* sender_;
  ibv_qp* receiver_;
  ibv_qp_ex* sender_ex_;
  std::atomic<int> polled_ = 0;
};

// Each round has three requests and two completions.
void Exchange(Loopback& link, int rounds, bool as_batch) {
  for (int round = 0; round < rounds; ++round) {
    const int polled = link.polled();
    link.Receive(3 * round);
    link.PostPair(3 * round + 1, IBV_WR_SEND, as_batch);
    link.PollUntil(polled + 2);
  }
}

// Two threads post to one QP and two poll its CQ, one of each by each
// interface.
void Race(Loopback& link, int rounds) {
  std::atomic<int> posted = 0;
  std::vector<std::jthread> threads;
  for (const bool extended : {false, true}) {
    threads.emplace_back([&, extended] {
      for (int round = 0; round < rounds; ++round) {
        const int turn = posted++;
        while (turn - link.polled() >= kDepth / 4) {
          std::this_thread::yield();
        }
        link.PostPair(2 * turn, IBV_WR_RDMA_WRITE, extended);
      }
    });
    threads.emplace_back([&, extended] {
      while (link.polled() < 2 * rounds) {
        link.Poll(extended);
        std::this_thread::yield();
      }
    });
  }
}

void ReceiveInError(Loopback& link) {
  using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
  link.FailReceiver();
  // So that the flush which the modify starts is over.
  std::this_thread::sleep_for(100ms);
  link.Receive(777);
  const int polled = link.polled();
  for (int tries = 0; tries < 70 && link.polled() == polled; ++tries) {
    link.Poll(/*extended=*/false);
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 3);
  const std::string scenario = argv[1];
  const int rounds = std::atoi(argv[2]);
  const pid_t child = scenario == "fork" ? fork() : 0;
  const bool drains = scenario == "draining";
  const bool extended =
      drains || scenario == "extended" || scenario == "threads";
  Loopback link(extended, scenario == "shared", drains);
  if (scenario == "threads") {
    Race(link, rounds);
  } else {
    Exchange(link, rounds, extended);
  }
  if (scenario == "refused") {
    link.PostListThatIsRefused();
    link.PollUntil(link.polled() + 1);
  } else if (scenario == "extended") {
    link.AbortBatch();
    Exchange(link, 1, extended);
  } else if (scenario == "window") {
    link.BindWindow();
    link.PollUntil(link.polled() + 1);
  } else if (scenario == "event") {
    link.FailReceiver();
    link.AwaitEvent();
  } else if (scenario == "receive-in-err") {
    ReceiveInError(link);
  } else if (scenario == "crash") {
    raise(SIGKILL);
  }
  link.Close();
  int status = 0;
  Require(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
  std::printf("%d completions\n", link.polled());
}

#include "checker/searches/worker_pool.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr int kPollMilliseconds = 100;
// A job runs this long before it may first be paused, and then twice as long.
constexpr double kFirstSliceSeconds = 2;

const std::atomic<int>* own_thread_share = nullptr;

void Work(const WorkerPool::Job& job, const std::atomic<int>& thread_share) {
  own_thread_share = &thread_share;
  const absl::StatusOr<std::string> outcome = job.work();
  Send({Topic::kOutcome,
        {absl::StrCat(static_cast<int>(outcome.status().code())),
         outcome.value_or(std::string(outcome.status().message()))}});
}

absl::StatusOr<std::string> OutcomeOf(Message message) {
  int code = 0;
  if (absl::SimpleAtoi(message.parts[0], &code) && code == 0) {
    return std::move(message.parts[1]);
  }
  return absl::Status(static_cast<absl::StatusCode>(code), message.parts[1]);
}

}  // namespace

void WorkerPool::Add(Job job) {
  Entry& entry = entries_.emplace_back();
  entry.job = std::move(job);
  entry.number = ++jobs_;
}

void WorkerPool::SendNews(const std::string& news) {
  Send({Topic::kNews, {news}});
}

std::string WorkerPool::Ask(const std::string& question) {
  Send({Topic::kQuestion, {question}});
  return AwaitParent();
}

const std::atomic<int>* WorkerPool::thread_share() { return own_thread_share; }

absl::Status WorkerPool::Run(absl::FunctionRef<bool()> keep_going) {
  using Clock = std::chrono::steady_clock;
  while (!entries_.empty() && keep_going() &&
         (limits_.interrupted == nullptr || !*limits_.interrupted)) {
    CQ_RETURN_IF_ERROR(Schedule());
    ShareCores();
    std::vector<Child*> workers;
    for (const Entry& entry : entries_) {
      if (entry.worker != nullptr) {
        workers.push_back(entry.worker.get());
      }
    }
    const Clock::time_point start = Clock::now();
    Child::Await(workers, kPollMilliseconds);
    Collect(std::chrono::duration<double>(Clock::now() - start).count());
  }
  entries_.clear();
  return absl::OkStatus();
}

uint64_t WorkerPool::FreeMemory() {
  uint64_t total = 0;
  std::vector<std::pair<uint64_t, Entry*>> holders;
  for (Entry& entry : entries_) {
    if (entry.worker != nullptr) {
      total += holders.emplace_back(entry.worker->PrivateBytes(), &entry).first;
    }
  }
  // Spare the largest: it has done the most, and keeps to the limit by itself.
  std::ranges::sort(holders);
  for (size_t i = 0; i + 1 < holders.size() && total > limits_.max_memory_bytes;
       ++i) {
    const auto [bytes, entry] = holders[i];
    entry->worker.reset();
    entry->needs_all_memory = true;
    total -= bytes;
  }
  return total;
}

absl::Status WorkerPool::Schedule() {
  const bool has_room = FreeMemory() < limits_.max_memory_bytes / 2;
  const auto rank = [](const Entry* entry) {
    const double seconds =
        std::max(entry->seconds, entry->job.expected_seconds);
    return std::tuple(
        !entry->job.urgent,
        std::bit_width(static_cast<uint64_t>(seconds / kFirstSliceSeconds)),
        entry->number);
  };
  std::vector<Entry*> order;
  int workers = 0;
  for (Entry& entry : entries_) {
    order.push_back(&entry);
    workers += entry.worker != nullptr ? 1 : 0;
  }
  std::ranges::sort(order, {}, rank);
  int free_cores = limits_.threads;
  for (Entry* entry : order) {
    if (entry->worker != nullptr) {
      const bool pauses = free_cores-- <= 0;
      if (std::exchange(entry->paused, pauses) != pauses) {
        entry->worker->Pause(pauses);
      }
    } else if (free_cores > 0 &&
               (workers == 0 || (has_room && !entry->needs_all_memory))) {
      CQ_ASSIGN_OR_RETURN(entry->worker, Child::Start([&] {
                            Work(entry->job, *entry->thread_share);
                          }));
      entry->paused = false;
      --free_cores;
      ++workers;
    }
  }
  return absl::OkStatus();
}

void WorkerPool::ShareCores() {
  const auto runs = [](const Entry& entry) {
    return entry.worker != nullptr && !entry.paused;
  };
  int cores = limits_.threads;
  int jobs = static_cast<int>(std::ranges::count_if(entries_, runs));
  for (const Entry& entry : entries_) {
    if (runs(entry)) {
      *entry.thread_share = cores / jobs--;
      cores -= *entry.thread_share;
    }
  }
}

void WorkerPool::Collect(double seconds) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    Child* const worker = entry->worker.get();
    if (worker != nullptr) {
      entry->seconds += entry->paused ? 0 : seconds;
      for (Message& message : worker->Receive()) {
        if (message.topic == Topic::kOutcome) {
          entry->outcome = OutcomeOf(std::move(message));
        } else if (message.topic == Topic::kNews) {
          entry->job.on_news(message.parts[0]);
        } else if (message.topic == Topic::kQuestion) {
          worker->Tell(entry->job.on_question(message.parts[0]));
        }
      }
    }
    if (worker == nullptr || !worker->ended()) {
      ++entry;
      continue;
    }
    if (!worker->death().empty()) {
      entry->outcome =
          absl::InternalError("a worker has failed: " + worker->death());
    }
    entry->job.on_done(std::move(entry->outcome));
    entry = entries_.erase(entry);
  }
}

}  // namespace cq

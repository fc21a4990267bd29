// One call's threads, deadline and line back to its caller.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace pgmkit {

// Thrown from a checkpoint once the deadline has passed.
struct TimeUp : std::exception {};

class Run;

// The handle through which code on one thread takes part in a run.
class Worker {
 public:
  using Task = std::function<void(std::size_t item, Worker worker)>;

  // Below thread_count(), and unique among running tasks: an index for scratch space.
  std::size_t index() const { return index_; }
  std::size_t thread_count() const;
  // False inside a parallel task, where for_each runs on the task's own thread.
  bool can_fork() const { return can_fork_; }
  // For work that may be too small to be worth other threads.
  Worker forking_if(bool worthwhile) const { return {*run_, index_, can_fork_ && worthwhile}; }

  // Throws if the run must end. Long loops call this every few milliseconds at most.
  void checkpoint() const;

  // Runs task(0) ... task(count - 1) in any order, with a checkpoint before each.
  // The first exception ends the other tasks and is thrown again here.
  void for_each(std::size_t count, const Task& task) const;

 private:
  friend class Run;
  Worker(Run& run, std::size_t index, bool can_fork)
      : run_(&run), index_(index), can_fork_(can_fork) {}

  Run* run_;
  std::size_t index_;
  bool can_fork_;
};

// Threads start on first use and end with the run, so a process may fork between calls.
class Run {
 public:
  // `poll` is called about every 40 ms, on the creating thread only. It ends the run by throwing.
  explicit Run(std::size_t threads, std::optional<double> time_limit = std::nullopt,
               std::function<void()> poll = {});
  ~Run();

  Worker caller() { return {*this, 0, thread_count_ > 1}; }
  double elapsed_seconds() const;
  std::optional<double> time_limit() const { return time_limit_; }

 private:
  friend class Worker;

  void checkpoint(std::size_t worker);
  void run_in_parallel(std::size_t count, const Worker::Task& task);
  void start_helpers(std::size_t wanted);
  void help(std::size_t worker);
  void take_items(std::size_t worker);
  void wait_for_helpers();
  void record_failure();

  const std::size_t thread_count_;
  const std::optional<double> time_limit_;
  const std::function<void()> poll_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double last_poll_ = 0;

  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable batch_opened_, helper_left_;
  const Worker::Task* task_ = nullptr;  // null once helpers may no longer join the batch
  std::size_t item_count_ = 0;
  std::atomic<std::size_t> next_item_ = 0, batch_number_ = 0, busy_helpers_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  bool closing_ = false;
};

}  // namespace pgmkit

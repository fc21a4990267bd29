#include "base/run.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace pgmkit {
namespace {

constexpr double kPollSeconds = 0.04;

// Unwinds a task after another task has failed.
struct Abandoned {};

// Batches often follow each other within microseconds, less than a sleeping thread needs to wake.
template <class Condition>
void spin_briefly_until(Condition condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!condition() && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
}

// The C library allocates a thread's record of exceptions at its first use, and aborts if it
// cannot. So that use must not be the throwing of bad_alloc.
void prepare_to_throw() { static_cast<void>(std::current_exception()); }

// A helper that took the last of a capped address space could not even prepare to throw.
bool has_room_for_helper() {
  constexpr std::size_t kBytes = 32 << 20;
  void* room = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, kBytes) == 0;
}

}  // namespace

std::size_t Worker::thread_count() const { return run_->thread_count_; }

void Worker::checkpoint() const { run_->checkpoint(index_); }

void Worker::for_each(std::size_t count, const Task& task) const {
  if (can_fork_ && count > 1) return run_->run_in_parallel(count, task);
  for (std::size_t item = 0; item < count; ++item) {
    checkpoint();
    task(item, *this);
  }
}

Run::Run(std::size_t threads, std::optional<double> time_limit, std::function<void()> poll)
    : thread_count_(std::max<std::size_t>(threads, 1)),
      time_limit_(time_limit),
      poll_(std::move(poll)) {
  prepare_to_throw();
}

Run::~Run() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ++batch_number_;
  }
  batch_opened_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

double Run::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Run::checkpoint(std::size_t worker) {
  if (failed_.load(std::memory_order_relaxed)) throw Abandoned{};
  const double now = elapsed_seconds();
  if (time_limit_ && now >= *time_limit_) throw TimeUp{};
  if (worker == 0 && poll_ && now - last_poll_ >= kPollSeconds) {
    poll_();
    last_poll_ = elapsed_seconds();
  }
}

void Run::run_in_parallel(std::size_t count, const Worker::Task& task) {
  start_helpers(std::min(count, thread_count_) - 1);
  {
    const std::lock_guard lock(mutex_);
    task_ = &task;
    item_count_ = count;
    next_item_ = 0;
    ++batch_number_;
  }
  batch_opened_.notify_all();
  take_items(0);
  wait_for_helpers();
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Run::start_helpers(std::size_t wanted) {
  try {
    while (helpers_.size() < wanted && has_room_for_helper()) {
      helpers_.emplace_back(&Run::help, this, helpers_.size() + 1);
    }
  } catch (const std::system_error&) {
    // The system allows no more threads; those we have give the same result.
  }
}

void Run::help(std::size_t worker) {
  prepare_to_throw();
  for (std::size_t seen = 0;;) {
    const auto has_news = [&] { return batch_number_ != seen; };
    spin_briefly_until(has_news);
    std::unique_lock lock(mutex_);
    batch_opened_.wait(lock, has_news);
    if (closing_) return;
    seen = batch_number_;
    if (task_ == nullptr) continue;
    ++busy_helpers_;
    lock.unlock();
    take_items(worker);
    lock.lock();
    --busy_helpers_;
    helper_left_.notify_one();
  }
}

void Run::take_items(std::size_t worker) {
  try {
    for (std::size_t item = next_item_++; item < item_count_; item = next_item_++) {
      checkpoint(worker);
      (*task_)(item, Worker(*this, worker, false));
    }
  } catch (...) {
    record_failure();
  }
}

void Run::wait_for_helpers() {
  const auto all_left = [&] { return busy_helpers_ == 0; };
  spin_briefly_until(all_left);
  std::unique_lock lock(mutex_);
  while (!helper_left_.wait_for(lock, std::chrono::milliseconds(10), all_left)) {
    lock.unlock();
    try {
      checkpoint(0);
    } catch (...) {
      record_failure();
    }
    lock.lock();
  }
  task_ = nullptr;
}

void Run::record_failure() {
  const std::lock_guard lock(mutex_);
  if (!failed_) failure_ = std::current_exception();
  failed_ = true;
}

}  // namespace pgmkit

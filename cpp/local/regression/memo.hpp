// Remembers the values of a pure function for all threads, in bounded memory.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace pgmkit::local::regression {

// A value tells its size through bytes(). A full memo starts afresh, which changes no result.
template <class Value>
class Memo {
 public:
  // A list of numbers. As a string it comes with a hash, and short ones need no allocation.
  using Key = std::u32string;
  static constexpr std::size_t kMaxBytes = 64 << 20;

  template <class Compute>
  std::shared_ptr<const Value> get(const Key& key, Compute compute) {
    std::unique_lock lock(mutex_);
    if (const auto known = values_.find(key); known != values_.end()) return known->second;
    lock.unlock();
    auto value = std::make_shared<const Value>(compute());
    lock.lock();
    if (bytes_ > kMaxBytes) {
      values_.clear();
      bytes_ = 0;
    }
    bytes_ += kEntryBytes + key.size() * sizeof(char32_t) + value->bytes();
    values_.emplace(key, value);
    return value;
  }

 private:
  static constexpr std::size_t kEntryBytes = 160;

  std::mutex mutex_;
  std::unordered_map<Key, std::shared_ptr<const Value>> values_;
  std::size_t bytes_ = 0;
};

}  // namespace pgmkit::local::regression

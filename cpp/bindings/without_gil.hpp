// Running native work while other Python threads go on, and Ctrl-C still gets through.
#pragma once

#include <functional>

#include "base/run.hpp"
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

// Returns job(worker). Now and then `report` is called with the GIL, and may throw to end the job.
template <class Job>
auto without_gil(std::size_t threads, const std::function<void()>& report, Job job) {
  const py::gil_scoped_release no_gil;
  Run run(threads, std::nullopt, [&] {
    raise_pending_signal();
    if (!report) return;
    const py::gil_scoped_acquire gil;
    report();
  });
  return job(run.caller());
}

template <class Job>
auto without_gil(std::size_t threads, Job job) {
  return without_gil(threads, nullptr, job);
}

// Threads, the most bytes, and a function that is called now and then and may end the call.
using Limits = std::tuple<std::size_t, double, py::function>;

}  // namespace pgmkit::bindings

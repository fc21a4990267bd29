// Running native work without the GIL, within the threads and the time of a call's Resources.
#pragma once

#include <exception>
#include <functional>

#include "bindings/calls.hpp"

namespace pgmkit::bindings {

// Throws TimeUp. `share_done` is asked at each report.
void run_timed(const Resources& resources, const std::function<void(Worker)>& job,
               const std::function<double()>& share_done = {});

using ObjectiveJob = std::function<void(const learn::score::Objective&,
                                        const std::function<void(double)>& report_share, Run&)>;

// Builds the objective and gives it to the job. False if the time ran out.
bool run_on_objective(const ScorerSource& source, const Rules& rules, const Resources& resources,
                      const ObjectiveJob& job);

}  // namespace pgmkit::bindings

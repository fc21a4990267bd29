#include "bindings/timed.hpp"

namespace pgmkit::bindings {

void run_timed(const Resources& resources, const std::function<void(Worker)>& job,
               const std::function<double()>& share_done) {
  const py::gil_scoped_release no_gil;
  Run run(resources.threads, resources.time_limit, [&] {
    resources.poll(std::nullopt, share_done ? std::optional(share_done()) : std::nullopt);
  });
  job(run.caller());
}

bool run_on_objective(const ScorerSource& source, const Rules& rules, const Resources& resources,
                      const ObjectiveJob& job) try {
  std::optional<double> share;
  Run run(resources.threads, resources.time_limit, [&] { resources.poll(std::nullopt, share); });
  const auto scorer = source.make(learn::score::Use::search, run.caller());
  const learn::score::Constraints constraints = rules.constraints();
  const py::gil_scoped_release no_gil;
  const learn::score::Objective objective(*scorer, constraints, rules.prior, run.caller());
  job(objective, [&](double done) { share = done; }, run);
  return true;
} catch (const TimeUp&) {
  return false;
}

}  // namespace pgmkit::bindings

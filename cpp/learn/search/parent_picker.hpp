// Holds a chooser of parents to the objective's constraints and prior.
#pragma once

#include "learn/score/objective.hpp"
#include "learn/score/parent_chooser.hpp"

namespace pgmkit::learn::search {

class ParentPicker {
 public:
  using Choice = score::ParentChooser::Choice;

  ParentPicker(const score::Objective& objective, score::ParentChooser& chooser)
      : objective_(objective), chooser_(chooser) {}

  // `offered` includes the required parents. The score includes the prior.
  Choice pick(Node child, NodeSet offered, score::Offer kind, Worker worker) const;

 private:
  Choice among(Node child, const NodeSet& offered, score::Offer kind, Worker worker) const;
  NodeSet without_weakest(Node child, const Choice& choice, std::size_t most, double least) const;

  const score::Objective& objective_;
  score::ParentChooser& chooser_;
};

}  // namespace pgmkit::learn::search

// Holds a chooser of parents to the objective's constraints and prior.
#pragma once

#include "learn/score/objective.hpp"
#include "learn/score/parent_chooser.hpp"

namespace pgmkit {

class ParentPicker {
 public:
  using Choice = ParentChooser::Choice;

  ParentPicker(const Objective& objective, ParentChooser& chooser)
      : objective_(objective), chooser_(chooser) {}

  // `offered` includes the required parents. The score includes the prior.
  Choice pick(Node child, NodeSet offered, Offer kind, Worker worker) const;

 private:
  Choice among(Node child, const NodeSet& offered, Offer kind, Worker worker) const;
  NodeSet without_weakest(Node child, const Choice& choice, std::size_t most, double least) const;

  const Objective& objective_;
  ParentChooser& chooser_;
};

}  // namespace pgmkit

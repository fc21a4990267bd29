#include "inference/approximate/relevance.hpp"

namespace pgmkit::inference::approximate {

std::vector<Role> find_roles(std::span<const NodeSet> families, const Question& question,
                             const Interest& interest) {
  std::vector<Role> roles(families.size(), Role::unneeded);
  for (std::size_t variable = families.size(); variable-- > 0;) {
    Role& role = roles[variable];
    if (interest.is_wanted[variable]) {
      role = std::max(role, interest.seeks_mode ? Role::core : Role::barren);
    }
    if (question.is_evidence(variable)) role = Role::core;
    if (question.is_set[variable]) role = Role::unneeded;
    for (const Node member : families[variable]) roles[member] = std::max(roles[member], role);
  }
  return roles;
}

Linkage::Linkage(const std::vector<double>& known)
    : known_(known), linked_(known.size()), groups_(known.size(), kNoNode) {}

Node Linkage::link(NodeSpan scope) {
  Node first = kNoNode;
  for (const Node variable : scope) {
    if (!std::isnan(known_[variable])) continue;
    if (first == kNoNode) first = linked_.root(variable);
    linked_.join(variable, first);
  }
  return first;
}

std::vector<NodeSet> Linkage::groups(const std::vector<Role>& roles) {
  std::vector<NodeSet> found;
  for (const Role role : {Role::core, Role::barren}) {
    for (Node variable = 0; variable < groups_.size(); ++variable) {
      if (!linked_.contains(variable) || roles[variable] != role) continue;
      Node& group = groups_[linked_.root(variable)];
      if (group == kNoNode) {
        group = static_cast<Node>(found.size());
        found.emplace_back();
      }
      found[group].push_back(variable);
    }
  }
  return found;
}

std::vector<Piece> find_pieces(std::span<const NodeSet> families, const Question& question,
                               const Interest& interest) {
  const std::vector<Role> roles = find_roles(families, question, interest);
  Linkage linkage(question.values);
  std::vector<Node> anchors(families.size());
  for (std::size_t node = 0; node < families.size(); ++node) {
    if (roles[node] != Role::unneeded) anchors[node] = linkage.link(families[node]);
  }
  for (const NodeSet& scope : interest.joined) linkage.link(scope);
  std::vector<Piece> pieces(1);
  for (NodeSet& group : linkage.groups(roles)) pieces.push_back({std::move(group), {}});
  for (const Role role : {Role::core, Role::barren}) {
    for (Node node = 0; node < families.size(); ++node) {
      if (roles[node] != role) continue;
      Piece& piece = pieces[anchors[node] == kNoNode ? 0 : 1 + linkage.group_of(anchors[node])];
      piece.nodes.push_back(node);
      piece.core_nodes += role == Role::core;
    }
  }
  return pieces;
}

}  // namespace pgmkit::inference::approximate

#include "inference/approximate/gaussian_model.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "inference/approximate/minimum_degree.hpp"
#include "inference/approximate/relevance.hpp"
#include "inference/approximate/sparse_qr.hpp"
#include "math/variates.hpp"

namespace pgmkit::inference::approximate {
namespace {

class GaussianPart final : public Part {
 public:
  GaussianPart(NodeSet variables, std::vector<LinearForm> forms)
      : variables_(std::move(variables)), forms_(std::move(forms)) {}

  const NodeSet& variables() const override { return variables_; }

  Outcome prepare(bool thorough, Random&, Worker worker) override {
    if (thorough) root_.emplace(variables_.size(), std::move(forms_), worker);
    return Outcome::sound;
  }

  bool is_exact() const override { return true; }

  void draw(std::size_t count, Random random, Draws& draws, Worker) const override {
    math::Variates variates(random);
    std::vector<double> values(variables_.size());
    draws.log_weights.assign(count, 0.0);
    draws.values.resize(count * values.size());
    for (std::size_t index = 0; index < count; ++index) {
      for (double& value : values) value = variates.normal();
      root_->colour(values);
      for (std::size_t position = 0; position < values.size(); ++position) {
        draws.values[position * count + index] = values[position];
      }
    }
  }

  Finding estimate(std::span<const Slot> slots, std::size_t, Random& random,
                   Worker worker) override {
    prepare(true, random, worker);
    const std::vector<double> means = mean_of(*root_);
    const bool are_many = slots.size() > 2;  // then all the variances at once cost less
    const std::vector<double> variances =
        are_many ? root_->variances(worker) : std::vector<double>{};
    for (const Slot& slot : slots) {
      for (const auto& [position, place] : slot.members) slot.values[2 * place] = means[position];
      if (are_many && slot.numbers == 1) {
        slot.values[1] = std::sqrt(variances[slot.members[0].position]);
      } else {
        write_covariances(slot, worker);
      }
    }
    return {Outcome::sound, root_->log_integral()};
  }

  std::vector<double> mode(Random&, Worker worker) override {
    return mean_of(SparseQr(variables_.size(), forms_, worker));
  }

 private:
  std::vector<double> mean_of(const SparseQr& root) const {
    std::vector<double> means(variables_.size());
    root.colour(means);
    return means;
  }

  void write_covariances(const Slot& slot, Worker worker) const {
    std::vector<std::vector<double>> loadings;
    for (const auto& [position, place] : slot.members) {
      if (loadings.size() % 8 == 7) worker.checkpoint();
      const std::vector<double> own =
          loadings.emplace_back(root_->loadings(static_cast<Node>(position)));
      double product = 0;
      for (std::size_t other = 0; other < loadings.size(); ++other) {
        product = std::inner_product(own.begin(), own.end(), loadings[other].begin(), 0.0);
        if (slot.numbers == 1) break;
        const std::size_t across = slot.members[other].stride;
        slot.covariance(place, across) = slot.covariance(across, place) = product;
      }
      slot.values[2 * place + 1] = std::sqrt(product);
    }
  }

  NodeSet variables_;
  std::vector<LinearForm> forms_;
  std::optional<SparseQr> root_;
};

}  // namespace

GaussianModel::GaussianModel(std::vector<GaussianNode> nodes, Worker worker)
    : nodes_(std::move(nodes)), states_(nodes_.size(), 0), turns_(nodes_.size()) {
  for (const GaussianNode& node : nodes_) {
    const auto own = static_cast<Node>(families_.size());
    if (node.coefficients.size() != node.parents.size() + 1 ||
        std::ranges::any_of(node.parents, [&](Node parent) { return parent >= own; })) {
      throw std::invalid_argument("a node's parents must come first, each with a coefficient");
    }
    families_.emplace_back(node.parents).push_back(own);
  }
  std::size_t turn = 0;
  for (const Node variable :
       minimum_degree_order(nodes_.size(), families_, nodes_.size(), worker)) {
    turns_[variable] = turn++;
  }
}

Split GaussianModel::split(const Question& question, const Interest& interest, Worker) const {
  Split result{question.values, 0, {}};
  std::vector<Node> positions(nodes_.size());
  for (Piece& piece : find_pieces(families_, question, interest)) {
    std::ranges::sort(piece.variables, {}, [&](Node variable) { return turns_[variable]; });
    for (Node position = 0; position < piece.variables.size(); ++position) {
      positions[piece.variables[position]] = position;
    }
    std::vector<LinearForm> forms;  // each node's residual, in units of its sd
    for (const Node own : piece.nodes) {
      const GaussianNode& node = nodes_[own];
      const bool knows_group = question.group < node.group_offsets.size();
      const double sd =
          knows_group || node.group_sd == 0 ? node.sd : std::hypot(node.sd, node.group_sd);
      LinearForm form{
          {}, node.coefficients[0] + (knows_group ? node.group_offsets[question.group] : 0)};
      for (std::size_t place = 0; place <= node.parents.size(); ++place) {
        const Node member = families_[own][place];
        const double coefficient = member == own ? 1 : -node.coefficients[place + 1];
        if (question.is_known(member)) {
          form.target -= coefficient * question.values[member];
        } else {
          form.terms.emplace_back(positions[member], coefficient / sd);
        }
      }
      form.target /= sd;
      result.log_constant -= std::log(sd * std::sqrt(2 * std::numbers::pi));
      if (form.terms.empty()) {
        result.log_constant -= form.target * form.target / 2;
      } else {
        forms.push_back(std::move(form));
      }
    }
    if (forms.empty()) continue;
    result.parts.push_back(
        std::make_unique<GaussianPart>(std::move(piece.variables), std::move(forms)));
  }
  return result;
}

}  // namespace pgmkit::inference::approximate

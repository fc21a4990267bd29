#include "inference/approximate/question.hpp"

namespace pgmkit::inference::approximate {

void Questions::read(std::size_t row, Question& question) const {
  for (std::size_t variable = 0; variable < rows.columns.size(); ++variable) {
    const count::Column& column = rows.columns[variable];
    if (column.codes == nullptr) continue;
    question.values[variable] = column.states == 0
                                    ? *rows.numbers(variable, {row, 1})
                                    : column.visit([&](const auto* codes) -> double {
                                        return codes[row] < column.states ? codes[row] : kMissing;
                                      });
  }
  if (rows.groups != nullptr) question.group = rows.groups[row];
}

}  // namespace pgmkit::inference::approximate

// The tests that take numeric columns. Neither may be asked about a column with missing values.
#pragma once

#include <memory>

#include "learn/independence/sample.hpp"
#include "learn/independence/test.hpp"

namespace pgmkit::learn::independence {

// Fisher's z of the partial correlation, among numeric columns.
std::unique_ptr<Test> make_correlation_test(const Sample& sample, Worker worker);

// The likelihood ratio of regressions with and without the other column, for any types. Each of
// the two is the response in turn, and the larger p-value counts, so that the test is valid if
// either model is right.
std::unique_ptr<Test> make_regression_test(const Sample& sample, Worker worker);

}  // namespace pgmkit::learn::independence

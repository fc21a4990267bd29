// The order search for local models that pick their own parents.
#pragma once

#include "learn/score/parent_chooser.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {

// `chooser` is the search's scorer, and has a surrogate.
void choosing_search(const Search& search, score::ParentChooser& chooser,
                     const OrderOptions& options);

}  // namespace pgmkit::learn::search

// Picks kernels for the processor at run time.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace pgmkit::kernels {

// Those that this processor can run, the fastest first.
std::vector<const Kernels*> supported_kernels();

// Throws std::invalid_argument unless the name is among the supported kernels.
const Kernels& kernels_named(std::string_view name);

}  // namespace pgmkit::kernels

// Answers by numerical integration, for a piece with one unknown number of any kind.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// Its error falls as `samples` rises, though it draws none. It gives no mode.
std::unique_ptr<Part> integrated_part(ParticlePlan plan, std::size_t samples);

}  // namespace pgmkit::inference::mixed

#pragma once
#include <cstdlib>
inline double tune(const char* name, double value) {
  const char* s = std::getenv(name);
  return s ? std::atof(s) : value;
}

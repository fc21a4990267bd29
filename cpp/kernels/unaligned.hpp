// Moves vectors to and from memory of any alignment. A reference to a vector would not do:
// compilers take it to be fully aligned, whatever its typedef says.
#pragma once

namespace pgmkit::kernels {
// Unnamed, so that each instruction set has copies of its own.
namespace {

template <class Value>
Value load(const void* source) {
  Value value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class Value>
void store(void* target, Value value) {
  __builtin_memcpy(target, &value, sizeof value);
}

}  // namespace
}  // namespace pgmkit::kernels

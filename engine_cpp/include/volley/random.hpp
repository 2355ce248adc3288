// A small generator whose stream is the same with every compiler and standard library.
#pragma once

#include <cmath>
#include <cstdint>

namespace volley {

// The SplitMix64 finaliser: every input bit reaches every output bit.
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

class Random {
 public:
  explicit Random(uint64_t seed) : state_(scramble(seed)) {}

  uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15ULL); }
  int below(int bound) { return int(((next() >> 32) * uint64_t(bound)) >> 32); }
  // Never exactly 0 or 1, so its logarithm is finite and negative.
  float uniform() { return (float(next() >> 41) + 0.5f) / float(1 << 23); }
  float gumbel() { return -std::log(-std::log(uniform())); }

 private:
  uint64_t state_;
};

}  // namespace volley

// SIMD vectors of floats that are as wide as the target's registers, and an aligned buffer. They
// are the compiler's own vector types, so the same code serves AVX-512, AVX, SSE and Arm's NEON.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#if defined(__AVX512F__)
#define VOLLEY_LANES 16
#elif defined(__AVX__)
#define VOLLEY_LANES 8
#else
#define VOLLEY_LANES 4
#endif

// g++ 7 splits every access that may be unaligned in two. A program whose arrays are all Floats
// can promise more.
#ifndef VOLLEY_ALIGNMENT
#define VOLLEY_ALIGNMENT 4
#endif

namespace volley::net {

constexpr int kLanes = VOLLEY_LANES;
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

typedef float Vec __attribute__((vector_size(4 * kLanes)));
typedef float StoredVec
    __attribute__((vector_size(4 * kLanes), aligned(VOLLEY_ALIGNMENT), may_alias));

inline Vec load(const float* from) { return *reinterpret_cast<const StoredVec*>(from); }
inline void store(float* to, Vec v) { *reinterpret_cast<StoredVec*>(to) = v; }
// This form lets NaN pass through, as in torch.
inline Vec relu(Vec v) { return v < 0 ? Vec{} : v; }

constexpr int round_up(int number, int step) { return (number + step - 1) / step * step; }

template <class F, int... Indices>
void unrolled(F& body, std::integer_sequence<int, Indices...>) {
  (body(Indices), ...);
}

// Calls body(0) to body(Times - 1), since g++ 7 has no pragma to unroll a loop. The function that
// uses it must be flattened, so that each index becomes a constant.
template <int Times, class F>
void unrolled(F body) {
  unrolled(body, std::make_integer_sequence<int, Times>{});
}

// Combines a vector's lanes into one number, four lanes at a time for as long as it can.
template <class Combine>
__attribute__((flatten)) float reduce(Vec v, Combine combine) {
  typedef float Four __attribute__((vector_size(16)));
  Four parts[kLanes / 4];
  std::memcpy(parts, &v, sizeof v);
  unrolled<kLanes / 4 - 1>([&](int i) { parts[0] = combine(parts[0], parts[i + 1]); });
  return combine(combine(parts[0][0], parts[0][1]), combine(parts[0][2], parts[0][3]));
}

// Owns an array that starts on a cache line, so that no load straddles two. It starts as zeros.
template <class T>
class Aligned {
 public:
  Aligned() = default;
  explicit Aligned(size_t size) { resize(size); }
  Aligned(const T* from, size_t size) : Aligned(size) {
    if (size) std::memcpy(data(), from, sizeof(T) * size);
  }

  // Makes room for at least `size` items.
  void resize(size_t size) {
    if (size > lines_.size() * kPerLine) lines_.resize((size + kPerLine - 1) / kPerLine);
  }
  T* data() { return reinterpret_cast<T*>(lines_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(lines_.data()); }

 private:
  static constexpr size_t kPerLine = 64 / sizeof(T);
  struct alignas(64) Line {
    T values[kPerLine];
  };
  std::vector<Line> lines_;
};

using Floats = Aligned<float>;

}  // namespace volley::net

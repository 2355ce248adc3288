// Matrix products in 16-bit integers. x86 multiplies two pairs of them and adds the results in one
// instruction, so they run at up to twice the rate of floats. Eight bits would be too few for
// Winograd's transforms, and so would bf16.
//
// This is the only file with instructions of particular processors.
#pragma once

#include <cmath>
#include <cstdint>

#include "volley/net/gemm.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#define VOLLEY_X86_LANES VOLLEY_LANES
#else
#define VOLLEY_X86_LANES 0
#endif

namespace volley::net {

constexpr float kMaxInt16 = 32700;  // This leaves room for the rounding of a scale.

// AVX has vectors of eight floats, but only AVX2 has them of integers.
#if VOLLEY_X86_LANES == 8 && !defined(__AVX2__)
constexpr int kIntLanes = 4;
#else
constexpr int kIntLanes = kLanes;
#endif

// A lane holds either a 32-bit sum, or a pair of 16-bit numbers.
typedef int32_t Ints __attribute__((vector_size(4 * kIntLanes), may_alias));
typedef float IntsAsFloats __attribute__((vector_size(4 * kIntLanes), may_alias));
typedef int32_t Pair __attribute__((may_alias));

// Returns `sums` plus, in each lane, the dot product of the pairs in `a` and `b`. With intrinsics,
// g++ copies the sums from register to register, and spills them, which halves the speed.
inline Ints add_products(Ints sums, Ints a, Ints b) {
#if VOLLEY_X86_LANES == 16
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#elif VOLLEY_X86_LANES == 8 && defined(__AVXVNNI__)
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
  return sums;
#elif VOLLEY_X86_LANES == 8
  Ints products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(a), "x"(b));
  return sums;
#elif VOLLEY_X86_LANES
  return sums + Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  typedef uint32_t Bits __attribute__((vector_size(sizeof(Ints))));
  return sums + (Ints(Bits(a) << 16) >> 16) * (Ints(Bits(b) << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

inline IntsAsFloats to_floats(Ints v) {
#if VOLLEY_X86_LANES == 4 || (VOLLEY_X86_LANES == 8 && !defined(__AVX2__))
  return _mm_cvtepi32_ps(__m128i(v));
#elif VOLLEY_X86_LANES == 8
  return _mm256_cvtepi32_ps(__m256i(v));
#else
  IntsAsFloats floats;
  unrolled<kIntLanes>([&](int i) { floats[i] = float(v[i]); });
  return floats;
#endif
}

// Rounds floats, which are within the range of 16 bits, and stores them.
inline void store(int16_t* to, Vec v) {
#if VOLLEY_X86_LANES == 16
  const __m512i words = _mm512_maskz_cvtps_epi32(0xffff, v);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm512_maskz_cvtsepi32_epi16(0xffff, words));
#elif VOLLEY_X86_LANES == 8
  const __m256i words = _mm256_cvtps_epi32(v);
  const __m128i low = _mm256_castsi256_si128(words), high = _mm256_extractf128_si256(words, 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm_packs_epi32(low, high));
#elif VOLLEY_X86_LANES == 4
  const __m128i words = _mm_cvtps_epi32(v);
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to), _mm_packs_epi32(words, words));
#else
  for (int i = 0; i < kLanes; ++i) to[i] = int16_t(std::lrint(v[i]));
#endif
}

inline Vec load(const int16_t* from) {
#if VOLLEY_X86_LANES == 16
  const __m256i shorts = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  return _mm512_maskz_cvtepi32_ps(0xffff, _mm512_maskz_cvtepi16_epi32(0xffff, shorts));
#elif VOLLEY_X86_LANES == 8 && defined(__AVX2__)
  const __m128i shorts = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(shorts));
#else
  Vec v;
  unrolled<kLanes>([&](int i) { v[i] = from[i]; });
  return v;
#endif
}

inline Vec magnitude(Vec v) { return v > -v ? v : -v; }

// Returns the largest magnitude in an array whose size is a multiple of 16. It is never zero.
__attribute__((flatten)) inline float max_magnitude(const float* from, int size) {
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  Vec high[4] = {}, low[4] = {};
  const auto take = [&](int i, Vec v) {
    high[i] = larger(high[i], v);
    low[i] = low[i] < v ? low[i] : v;
  };
  int at = 0;
  for (; at + 4 * kLanes <= size; at += 4 * kLanes) {
    unrolled<4>([&](int i) { take(i, load(from + at + i * kLanes)); });
  }
  for (; at < size; at += kLanes) take(0, load(from + at));
  unrolled<4>([&](int i) { high[0] = larger(high[0], larger(high[i], -low[i])); });
  return larger(reduce(high[0], larger), 1e-25f);
}

// Holds `count` matrices [depth][width] in 16 bits, with a scale for each column. The depth is even
// and the width a multiple of 16.
class Int16Matrices {
 public:
  Int16Matrices() = default;
  Int16Matrices(const float* matrices, int count, int depth, int width)
      : pairs_(size_t(count * depth / 2 * width)),
        scales_(size_t(count * width)),
        depth_(depth),
        width_(width) {
    for (int m = 0; m < count; ++m) {
      for (int c = 0; c < width; c += kLanes) {
        quantise(matrices + m * depth * width + c, pairs_.data() + m * depth / 2 * width + c,
                 scales_.data() + m * width + c);
      }
    }
  }

  // Stores a[rows x depth] times one of the matrices in c, which is aligned as Floats are.
  __attribute__((flatten, noinline)) void multiply(const int16_t* a, int matrix, float* c,
                                                   int rows) const {
    const int32_t* b = pairs_.data() + matrix * depth_ / 2 * width_;
    const float* scales = scales_.data() + matrix * width_;
    for_each_block<kIntLanes>(rows, width_, [&](auto height, auto vectors, int row, int column) {
      multiply_block<decltype(height)::value, decltype(vectors)::value>(
          reinterpret_cast<const Pair*>(a + row * depth_), b + column, scales + column,
          c + row * width_ + column);
    });
  }

 private:
  // Rounds a vector of columns. A column's magnitudes add up to less than 2^16, so that no sum of
  // its products can overflow 32 bits.
  void quantise(const float* from, int32_t* pairs, float* scales) const {
    typedef uint32_t Bits __attribute__((vector_size(sizeof(Vec)), may_alias));
    Vec total{}, largest = Vec{} + 1e-25f;
    for (int k = 0; k < depth_; ++k) {
      const Vec size = magnitude(load(from + k * width_));
      total += size;
      largest = size > largest ? size : largest;
    }
    const Vec by_total = total / (2 * kMaxInt16 - float(depth_)), by_largest = largest / kMaxInt16;
    const Vec unit = by_largest > by_total ? by_largest : by_total, inverse = 1 / unit;
    store(scales, unit);
    // Adding 1.5 * 2^23 rounds a float to a whole number, which is left in its lowest bits.
    const auto rounded = [&](int k) {
      return Bits(load(from + k * width_) * inverse + 12582912.f);
    };
    for (int k = 0; k < depth_; k += 2) {
      *reinterpret_cast<Bits*>(pairs + k / 2 * width_) = (rounded(k) & 0xffff) | rounded(k + 1)
                                                                                     << 16;
    }
  }

  template <int Rows, int Vectors>
  __attribute__((flatten)) void multiply_block(const Pair* a, const int32_t* b, const float* scales,
                                               float* c) const {
    const std::ptrdiff_t depth = depth_ / 2, width = width_;
    Ints sums[Rows * Vectors];
    unrolled<Rows * Vectors>([&](int n) { sums[n] = Ints{}; });
    for (const Pair* end = a + depth; a < end; ++a, b += width) {
      const Ints* right = reinterpret_cast<const Ints*>(b);
      unrolled<Rows * Vectors>([&](int n) {
        sums[n] = add_products(sums[n], Ints{} + a[n / Vectors * depth], right[n % Vectors]);
      });
    }
    unrolled<Rows * Vectors>([&](int n) {
      reinterpret_cast<IntsAsFloats*>(c + n / Vectors * width)[n % Vectors] =
          to_floats(sums[n]) * reinterpret_cast<const IntsAsFloats*>(scales)[n % Vectors];
    });
  }

  Aligned<int32_t> pairs_;  // Its shape is [matrix][depth / 2][width].
  Floats scales_;
  int depth_ = 0, width_ = 0;
};

}  // namespace volley::net

// Products of float matrices (GEMM) and vectors, with the sums kept in registers.
#pragma once

#include <type_traits>

#include "volley/net/simd.hpp"

namespace volley::net {

// Cuts a product of `rows` x `width` into blocks whose sums fit the registers, and calls
// `block(Rows, Vectors, row, column)` for each. The first two arguments are integral constants.
// `width` is a multiple of 16, and a vector has `Lanes` columns.
template <int Lanes, class Block>
void for_each_block(int rows, int width, Block block) {
  constexpr bool kNeon = Lanes == 4 && kRegisters == 32;
  constexpr int kVectors = kNeon ? 4 : 2, kRows = kNeon ? 4 : 3 * kRegisters / 8;
  const auto across = [&](auto height, int row) {
    int column = 0;
    for (; column + kVectors * Lanes <= width; column += kVectors * Lanes) {
      block(height, std::integral_constant<int, kVectors>{}, row, column);
    }
    if constexpr (kVectors * Lanes > 16) {
      if (column < width) block(height, std::integral_constant<int, 1>{}, row, column);
    }
  };
  int row = 0;
  // Two blocks of four rows are faster than one of six and two single rows.
  for (; rows - row >= kRows && rows - row != 8; row += kRows) {
    across(std::integral_constant<int, kRows>{}, row);
  }
  for (; rows - row >= 4; row += 4) across(std::integral_constant<int, 4>{}, row);
  for (; row < rows; ++row) across(std::integral_constant<int, 1>{}, row);
}

// Views a matrix whose element (i, k) is data[i * row + k * column]. Swapping the strides
// transposes it.
struct StridedMatrix {
  const float* data;
  int row, column;
};

template <int Rows, int Vectors, bool Add>
__attribute__((flatten, noinline)) void multiply_block(const StridedMatrix& a, const float* left,
                                                       const float* b, float* c, int depth,
                                                       int width) {
  Vec sums[Rows * Vectors];
  const auto cell = [&](int n) { return c + n / Vectors * width + n % Vectors * kLanes; };
  unrolled<Rows * Vectors>([&](int n) { sums[n] = Add ? load(cell(n)) : Vec{}; });
  const std::ptrdiff_t down = a.row, along = a.column;
#if __GNUC__ >= 8
#pragma GCC unroll 2
#endif
  for (int k = 0; k < depth; ++k, left += along, b += width) {
    Vec right[Vectors];
    unrolled<Vectors>([&](int j) { right[j] = load(b + j * kLanes); });
    unrolled<Rows * Vectors>(
        [&](int n) { sums[n] += left[n / Vectors * down] * right[n % Vectors]; });
  }
  unrolled<Rows * Vectors>([&](int n) { store(cell(n), sums[n]); });
}

// Computes a[rows x depth] * b[depth x width], and stores it in c or, with `Add`, adds it to c.
// `width` is a multiple of 16.
template <bool Add>
__attribute__((noinline)) void multiply(StridedMatrix a, const float* b, float* c, int rows,
                                        int depth, int width) {
  for_each_block<kLanes>(rows, width, [&](auto height, auto vectors, int row, int column) {
    multiply_block<decltype(height)::value, decltype(vectors)::value, Add>(
        a, a.data + row * a.row, b + column, c + row * width + column, depth, width);
  });
}

inline float dot(const float* a, const float* b, int size) {
  Vec sums{};
  int at = 0;
  for (; at + kLanes <= size; at += kLanes) sums += load(a + at) * load(b + at);
  float total = reduce(sums, [](auto x, auto y) { return x + y; });
  for (; at < size; ++at) total += a[at] * b[at];
  return total;
}

}  // namespace volley::net

// The matrices of Winograd's minimal filtering (Lavin and Gray, 2016, "Fast algorithms for
// convolutional neural networks"), which the compiler works out, and the code that applies them.
#pragma once

#include "volley/net/simd.hpp"

namespace volley::net {

// Computes the Cook-Toom matrices for M outputs of a 3-tap filter, y = At ((G g) * (Bt d)).
template <int M>
struct Transforms {
  static constexpr int T = M + 2;
  float at[M][T] = {}, g[T][3] = {}, bt[T][T] = {};
  float gain[T] = {};  // A row of Bt makes its input at most this many times larger.

  constexpr Transforms() {
    const double points[] = {0, 1, -1, 2, -2, 0.5};  // The last point is infinity.
    for (int j = 0; j < T; ++j) {
      // The polynomial is the product of (x - p) over the other points.
      double polynomial[T] = {1}, divisor = 1;
      // The loop steps over j, since g++ 7 cannot `continue` in a constant expression.
      for (int l = j == 0; l < T - 1; l += l + 1 == j ? 2 : 1) {
        for (int k = T - 1; k >= 0; --k) {
          polynomial[k] = (k > 0 ? polynomial[k - 1] : 0) - points[l] * polynomial[k];
        }
        if (j < T - 1) divisor *= points[j] - points[l];
      }
      for (int k = 0; k < T; ++k) bt[j][k] = float(polynomial[k]);
      double power = 1;
      for (int k = 0; j < T - 1 && k < T; power *= points[j], ++k) {
        if (k < M) at[k][j] = float(power);
        if (k < 3) g[j][k] = float(power / divisor);
      }
    }
    at[M - 1][T - 1] = g[T - 1][2] = 1;
    for (int j = 0; j < T; ++j) {
      for (int k = 0; k < T; ++k) gain[j] += bt[j][k] < 0 ? -bt[j][k] : bt[j][k];
    }
  }
};

// Calls put(i, sum over j of coefficient(i, j) * get(j)) for each output. The loops are unrolled,
// so that coefficients of zero and one cost nothing.
template <int Outputs, int Inputs, class Coefficient, class Get, class Put>
void combine(Coefficient coefficient, Get get, Put put) {
  Vec in[Inputs];
  unrolled<Inputs>([&](int j) { in[j] = get(j); });
  unrolled<Outputs>([&](int i) {
    Vec sum = -Vec{};  // Adding to minus zero changes nothing, so the compiler drops it.
    unrolled<Inputs>([&](int j) {
      if (coefficient(i, j) != 0) sum += coefficient(i, j) * in[j];
    });
    put(i, sum);
  });
}

// Each of these is a matrix that `combine` applies along one axis of a tile of M squares.
template <int M>
struct Axis {
  static constexpr int T = M + 2;
  static constexpr Transforms<M> kMatrix{};

  struct Input {
    static constexpr int kOutputs = T, kInputs = T;
    float operator()(int i, int j) const { return kMatrix.bt[i][j]; }
  };
  struct Kernel {
    static constexpr int kOutputs = T, kInputs = 3;
    float operator()(int i, int j) const { return kMatrix.g[i][j]; }
  };
  struct Output {
    static constexpr int kOutputs = M, kInputs = T;
    float operator()(int i, int j) const { return kMatrix.at[i][j]; }
  };
};

// A gradient goes back through a matrix by its transpose.
template <class Matrix>
struct Transposed {
  static constexpr int kOutputs = Matrix::kInputs, kInputs = Matrix::kOutputs;
  float operator()(int i, int j) const { return Matrix{}(j, i); }
};

// Applies a matrix along each axis of a tile, reading `get(y, x)` and calling `put(y, x, values)`.
template <class Down, class Across, class Get, class Put>
void combine_2d(Get get, Put put) {
  Vec half[Down::kOutputs][Across::kInputs];
  for (int x = 0; x < Across::kInputs; ++x) {
    combine<Down::kOutputs, Down::kInputs>(
        Down{}, [&](int y) { return get(y, x); }, [&](int y, Vec v) { half[y][x] = v; });
  }
  for (int y = 0; y < Down::kOutputs; ++y) {
    combine<Across::kOutputs, Across::kInputs>(
        Across{}, [&](int x) { return half[y][x]; }, [&](int x, Vec v) { put(y, x, v); });
  }
}

}  // namespace volley::net

// Muon's Newton-Schulz iteration, as in volley/training/muon.py. On a small matrix, torch's fifteen
// products take several times as long as their arithmetic.
#pragma once

#include <algorithm>
#include <cmath>

#include "volley/net/gemm.hpp"

namespace volley::net {

// Each step maps a singular value s to linear * s + cubic * s^3 + quintic * s^5.
struct NewtonSchulz {
  int steps;
  float linear, cubic, quintic;
};

// Moves the singular values of a matrix near 1, and writes the result to `to` as [rows][columns].
// It is fastest with no more columns than rows.
inline void orthogonalise(StridedMatrix from, float* to, int rows, int columns,
                          const NewtonSchulz& iteration) {
  // The columns of zeros that fill up a row stay zeros.
  const int width = round_up(columns, 16), size = rows * width, square = width * width;
  Floats x{size_t(size)}, next{size_t(size)}, gram{size_t(square)}, factor{size_t(square)};
  for (int row = 0; row < rows; ++row) {
    const float* in = from.data + row * from.row;
    float* out = x.data() + row * width;
    for (int column = 0; column < columns; ++column) out[column] = in[column * from.column];
  }
  const float scale = 1 / (std::sqrt(dot(x.data(), x.data(), size)) + 1e-12f);
  for (int at = 0; at < size; at += kLanes) store(x.data() + at, load(x.data() + at) * scale);

  for (int step = 0; step < iteration.steps; ++step) {
    multiply<false>({x.data(), 1, width}, x.data(), gram.data(), width, rows, width);
    multiply<false>({gram.data(), width, 1}, gram.data(), factor.data(), width, width, width);
    for (int at = 0; at < square; at += kLanes) {
      const Vec once = load(gram.data() + at), twice = load(factor.data() + at);
      store(factor.data() + at, once * iteration.cubic + twice * iteration.quintic);
    }
    for (int at = 0; at < square; at += width + 1) factor.data()[at] += iteration.linear;
    multiply<false>({x.data(), width, 1}, factor.data(), next.data(), rows, width, width);
    std::swap(x, next);
  }
  for (int row = 0; row < rows; ++row) {
    std::copy_n(x.data() + row * width, columns, to + row * columns);
  }
}

}  // namespace volley::net

// Reads the planes of an input row, as games/shape.hpp describes them, into the net's layouts.
#pragma once

#include <algorithm>
#include <cstdint>

#include "volley/games/shape.hpp"
#include "volley/half.hpp"
#include "volley/net/simd.hpp"

namespace volley::net {

// A binary row's planes come in eights, and a square's *code* is its bit from each of the eight.
// Writes the codes as [planes / 8][8 * plane_bytes].
inline void read_codes(const GameShape& shape, const uint8_t* row, uint8_t* codes) {
  const int bytes = shape.plane_bytes();
  for (int first = 0; first < shape.planes; first += 8, row += 8 * bytes) {
    for (int byte = 0; byte < bytes; ++byte, codes += 8) {
      uint64_t bits = 0;
      unrolled<8>([&](int plane) { bits |= uint64_t(row[plane * bytes + byte]) << 8 * plane; });
      // This transposes an 8 x 8 matrix of bits, by swapping ever larger blocks.
      const auto swap = [&](int distance, uint64_t mask) {
        const uint64_t differing = (bits ^ bits >> distance) & mask;
        bits ^= differing | differing << distance;
      };
      swap(7, 0x00aa00aa00aa00aa), swap(14, 0x0000cccc0000cccc), swap(28, 0x00000000f0f0f0f0);
      std::memcpy(codes, &bits, 8);
    }
  }
}

// Writes a row's planes as floats, [square][width]. Empty planes fill them up to that width.
inline void read_planes(const GameShape& shape, const uint8_t* row, float* board, int width,
                        Aligned<uint8_t>& codes) {
  const int squares = shape.squares();
  if (width > shape.planes) std::fill_n(board, squares * width, 0.0f);
  if (!shape.binary) {
    for (int c = 0; c < shape.planes; ++c) {
      for (int s = 0; s < squares; ++s, row += sizeof(Half)) {
        Half half;
        std::memcpy(&half, row, sizeof half);
        board[s * width + c] = half.value();
      }
    }
    return;
  }
  static const Floats kBits = [] {
    Floats bits(256 * 8);
    for (int at = 0; at < 256 * 8; ++at) bits.data()[at] = float(at / 8 >> at % 8 & 1);
    return bits;
  }();
  codes.resize(size_t(shape.row_bytes()));
  read_codes(shape, row, codes.data());
  for (int c = 0; c < shape.planes; c += 8) {
    const uint8_t* code = codes.data() + c * shape.plane_bytes();
    for (int s = 0; s < squares; ++s) {
      std::memcpy(board + s * width + c, kBits.data() + 8 * code[s], 8 * sizeof(float));
    }
  }
}

// Pooling gives this many times the mean over the board. It is `POOLING_SCALE` of net.py.
constexpr float kPoolingScale = 4;

// Pools each of a row's planes, and writes zeros up to a multiple of 8.
inline void pool_planes(const GameShape& shape, const uint8_t* row, float* pooled) {
  const int bytes = shape.plane_bytes();
  const float scale = kPoolingScale / float(shape.squares());
  for (int c = 0; c < shape.planes; ++c, row += bytes) {
    if (shape.binary) {
      int bits = 0, at = 0;
      for (uint64_t word; at + 8 <= bytes; at += 8) {
        std::memcpy(&word, row + at, 8);
        bits += __builtin_popcountll(word);
      }
      for (; at < bytes; ++at) bits += __builtin_popcount(row[at]);
      pooled[c] = float(bits) * scale;
      continue;
    }
    pooled[c] = 0;
    for (int at = 0; at < bytes; at += 2) {
      Half half;
      std::memcpy(&half, row + at, sizeof half);
      pooled[c] += half.value() * scale;
    }
  }
  std::fill(pooled + shape.planes, pooled + round_up(shape.planes, 8), 0.0f);
}

}  // namespace volley::net

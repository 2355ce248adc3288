// Proves who wins an Othello position near its end, or where one move takes every opposing disc.
#pragma once

#include <algorithm>

#include "volley/games/othello/rules.hpp"

namespace volley::othello {

// Returns 1, 0 or -1 for the mover with best play, by alpha-beta search within that window.
inline int exact_result(uint64_t own, uint64_t other, int alpha = -1, int beta = 1) {
  uint64_t moves = placements(own, other);
  if (!moves) {
    if (placements(other, own)) return -exact_result(other, own, -beta, -alpha);
    return (count(own) > count(other)) - (count(own) < count(other));
  }
  while (moves && alpha < beta) {
    const int square = pop(moves);
    const uint64_t flipped = flips(own, other, square);
    alpha = std::max(
        alpha, -exact_result(other ^ flipped, own | flipped | Board::bit(square), -beta, -alpha));
  }
  return alpha;
}

// Returns whether the mover can turn over every opposing disc. Good play keeps few discs, and a net
// that never meets this threat in self-play loses to anyone who sees it.
inline bool can_wipe_out(uint64_t own, uint64_t other) {
  constexpr int kMostFlips = 19;
  if (count(other) > kMostFlips) return false;
  for (uint64_t moves = placements(own, other); moves;) {
    if (flips(own, other, pop(moves)) == other) return true;
  }
  return false;
}

}  // namespace volley::othello

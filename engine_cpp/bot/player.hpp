// Chooses a move by a deadline: with the endgame solver where it can, and else by search.
#pragma once

#include <chrono>

#include "bot/cache.hpp"
#include "volley/amazons/game.hpp"
#include "volley/search/thinker.hpp"

namespace volley::bot {

// Seconds on a clock that nobody sets.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <int N>
class Player {
  using Game = amazons::Game<N>;

 public:
  Player(net::Weights weights, const SearchSettings& settings)
      : net_(std::move(weights)), thinker_(settings, kMostNodes) {}

  // The mover must have a move. Past the deadline, it still gives the net's first choice.
  amazons::Move choose(const Position<N>& position, double deadline) {
    if (const auto move = solve(position, deadline)) return *move;
    net_.begin_move();
    thinker_.begin({position}, std::max(deadline - now(), 1e-6));
    while (const int positions = thinker_.gather(rows_)) {
      net_.evaluate(rows_, replies_, positions);
      thinker_.absorb(replies_);
    }
    const std::vector<int>& squares = thinker_.actions(0);
    return {uint8_t(squares[0]), uint8_t(squares[1]), uint8_t(squares[2])};
  }

 private:
  static constexpr size_t kMostNodes = 300000;  // with its edges and its copy, under 150 MB
  static constexpr int kWidth = Thinker<Game>::kWidth;

  // The solver has no clock, so its effort grows only while the next try is sure to end in time.
  static std::optional<amazons::Move> solve(const Position<N>& position, double deadline) {
    std::optional<amazons::Move> best;
    if (!amazons::separated(position)) return best;
    for (int effort = amazons::kPlayingEffort / 64; effort <= amazons::kPlayingEffort;
         effort *= 4) {
      const double started = now();
      if (const auto move = amazons::Endgame<N>(effort).move(position)) best = move;
      if (16 * (now() - started) > deadline - now()) break;
    }
    return best;
  }

  CachedNet<N> net_;
  Thinker<Game> thinker_;
  uint8_t rows_[kWidth * kRowBytes<Game>];
  Reply<N> replies_[kWidth];
};

}  // namespace volley::bot

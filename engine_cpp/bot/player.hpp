// Chooses a move by a deadline, with the game's solver where it can and else by timed MCTS. A
// Player owns the net, the search, and the buffers that pass between them.
#pragma once

#include "bot/now.hpp"
#include "bot/threads.hpp"
#include "volley/mcts/timed_search.hpp"

namespace volley::bot {

template <class Hosted>
class Player {
  using Game = typename Hosted::Game;
  using Tiles = typename Hosted::Tiles;

 public:
  Player(net::Weights weights, const TimedSettings& settings, int threads, size_t memory_mb)
      : net_(std::move(weights), Game().shape(), threads),
        // An arena that doubles its capacity holds up to three times its size for a moment.
        search_(Game(), settings, threads == 1 ? kBatch : kBatchPerThread * threads,
                (memory_mb << 20) / 4),
        rows_(size_t(search_.max_rows() * Game().shape().row_bytes())),
        outputs_(size_t(search_.max_rows() * Game().shape().output_width())) {}

  // Returns a move's actions, in a game that is not over. Past the deadline, they are the net's
  // first choice.
  std::vector<int> choose(const typename Game::State& position, double deadline, uint64_t seed) {
    if constexpr (Game::kSolverEndsGames) {
      const std::vector<int> move = Hosted::solved_move(position, deadline);
      if (!move.empty()) return move;
    }
    search_.begin(position, seed);
    const double started = now(), seconds = deadline - started;
    while (!search_.done()) {
      const double progress = seconds > 0 ? (now() - started) / seconds : 1;
      net_.evaluate(rows_.data(), outputs_.data(), search_.gather(rows_.data(), progress));
      search_.absorb(outputs_.data());
    }
    return search_.actions();
  }

 private:
  // One thread takes one group of positions at a time. Several need more, to repay waking them.
  static constexpr int kBatch = Tiles(Hosted::kSize, Hosted::kSize).group();
  static constexpr int kBatchPerThread = 3 * kBatch;

  ThreadedNet<Tiles> net_;
  TimedSearch<Game> search_;
  std::vector<uint8_t> rows_;
  std::vector<Half> outputs_;
};

}  // namespace volley::bot

// Adapts Amazons to the contract in mcts/game.hpp, and encodes the net's input planes. A Game owns
// the endgame solver that lets a search stop as soon as the two sides are separated.
#pragma once

#include "volley/games/amazons/endgame.hpp"
#include "volley/games/amazons/evaluation.hpp"
#include "volley/games/grid_game.hpp"

namespace volley::amazons {

template <int N>
class Game : public GridGame<N> {
  using G = Grid<N>;
  using Bits = typename G::Bits;

 public:
  static constexpr int kPlanes = 32, kSubMoves = 3, kOpeningMoves = 2;
  static constexpr bool kHasSolver = true, kSolverEndsGames = true;
  static constexpr const char* kSides[2] = {"White", "Black"};

  Game() : GridGame<N>(kPlanes, /*symmetries=*/8) {
    this->shape_.max_actions = kSubMoves * (N * N - 8);
    this->shape_.policy_planes = kSubMoves;
  }

  static Position<N> start() { return amazons::start<N>(); }
  static Bits legal(const Position<N>& position) { return amazons::legal(position); }
  static void play(Position<N>& position, int square) { amazons::play(position, square); }
  static Bits territory(const Position<N>& position) {
    return position.own | G::flood(position.own, position.empty);
  }

  // A blocked square stays blocked.
  static bool can_follow(const Position<N>& later, const Position<N>& root) {
    const auto open = [](const Position<N>& p) { return p.own | p.other | p.empty; };
    return !(open(later) & ~open(root));
  }
  static bool same_move(const Position<N>& position, const Position<N>& root) {
    return count(position.empty) == count(root.empty);
  }

  // A player who cannot move has lost. Self-play stops sooner, so only `solve` gives a margin.
  static std::optional<Outcome> outcome(const Position<N>& position) {
    if (legal(position)) return std::nullopt;
    return Outcome{-1, 0};
  }

  // With an effort of 0, territories are counted instead of solved.
  void set_effort(int effort) {
    endgame_.reset();
    if (effort > 0) endgame_.emplace(effort);
  }

  std::optional<Outcome> solve(const Position<N>& position) {
    if (position.phase != kAmazon || !separated(position)) return std::nullopt;
    const std::optional<int> margin = endgame_
                                          ? endgame_->margin(position)
                                          : count(G::flood(position.own, position.empty)) -
                                                count(G::flood(position.other, position.empty));
    if (!margin) return std::nullopt;
    // With equal territories the mover runs out first.
    return Outcome{*margin > 0 ? 1 : -1, float(*margin) - 0.5f};
  }

  // The order of the planes is part of the format of saved weights; docs/formats.md lists it.
  static void encode(const Position<N>& position, uint8_t* row) {
    int planes = 0;
    const auto write = [&](Bits set) { G::write_plane(row, planes++, set); };
    const Bits chosen = position.phase == kAmazon ? 0 : G::bit(position.chosen);
    const Bits moves = legal(position);
    for (int phase : {kAmazon, kDestination, kArrow}) write(position.phase == phase ? moves : 0);
    for (int phase : {kDestination, kArrow}) write(position.phase == phase ? G::kAll : 0);
    for (Bits set : {position.own, position.other, position.empty, chosen}) write(set);

    const QueenMoves<N> queens(position.empty);
    const Distances<N> queen = queen_distances(position), king = king_distances(position);
    for (int side : {0, 1}) {
      for (int d : {1, 2, 3, N * N}) write(queen.at_most(side, d));
      for (int d : {1, 2, 3}) write(king.at_most(side, d));
      write(queen.closer(side));
      write(king.closer(side));
      write(king.closer(side, 2));
      write(queens.reach_twice(side == 0 ? position.own : position.other));
    }
    // The last plane is what the mover's other amazons reach in two moves, without the one in hand.
    const Bits cover = chosen ? queens.reach(position.own ^ chosen) : 0;
    write(cover | queens.reach(cover));
  }

 private:
  std::optional<EndgameSolver<N>> endgame_;
};

}  // namespace volley::amazons

// Othello (Reversi) on 8 x 8. An action is a square, or the pass of a player who cannot place a
// disc. The game ends when neither can, and the player with more discs wins.
#pragma once

#include "volley/games/grid_game.hpp"
#include "volley/games/othello/endgame.hpp"

namespace volley::othello {

constexpr int kPass = 64;

class Game : public GridGame<8> {
 public:
  static constexpr int kOpeningMoves = 6;
  static constexpr bool kHasSolver = true;

  // A pass is always forced, so the net never has to score it.
  Game() : GridGame(/*planes=*/16, /*symmetries=*/8) {
    shape_.actions = kPass + 1;
    shape_.max_actions = 120;
  }

  // Black starts on e4 and d5, and White on d4 and e5.
  static State start() {
    constexpr Bits kBlack = G::bit(28) | G::bit(35), kWhite = G::bit(27) | G::bit(36);
    return {kBlack, kWhite, ~(kBlack | kWhite)};
  }

  static BitSet<kPass + 1> legal(const State& state) {
    const BitSet<kPass + 1> squares = placements(state.own, state.other);
    return squares ? squares : BitSet<kPass + 1>(1) << kPass;
  }

  static void play(State& state, int action) {
    if (action != kPass) {
      const Bits flipped = flips(state.own, state.other, action);
      state.own ^= flipped;
      state.other ^= flipped;
      state.place(action);
    }
    state.pass_turn();
  }

  // The margin is the number of discs that would have to change sides to level the score.
  static std::optional<Outcome> outcome(const State& state) {
    if (placements(state.own, state.other) || placements(state.other, state.own)) {
      return std::nullopt;
    }
    const int lead = count(state.own) - count(state.other);
    return Outcome{(lead > 0) - (lead < 0), float(lead) / 2};
  }

  void set_effort(int effort) { solves_ = effort > 0; }

  // Only the result is proven. Self-play goes on to the end, where `outcome` gives the margin.
  std::optional<Outcome> solve(const State& state) const {
    if (const auto end = outcome(state); end || !solves_) return end;
    if (count(state.empty) <= kSolvedSquares)
      return Outcome{exact_result(state.own, state.other), 0};
    if (can_wipe_out(state.own, state.other)) return Outcome{1, 0};
    return std::nullopt;
  }

  // The order of the planes is part of the format of saved weights; docs/formats.md lists it.
  void encode(const State& state, uint8_t* row) const {
    constexpr Bits kCorners = (G::kLeft | G::kRight) & (G::row(0) | G::row(7));
    const Bits moves = placements(state.own, state.other), beside_empty = G::dilate(state.empty);
    const Bits replies = placements(state.other, state.own);
    Bits fewer_replies = 0, more_replies = 0, gives_corner = 0, quiet = 0;
    for (Bits left = moves; left;) {
      const int square = pop(left);
      State next = state;
      play(next, square);
      const Bits next_replies = placements(next.own, next.other);
      if (count(next_replies) < count(replies)) fewer_replies |= G::bit(square);
      if (count(next_replies) > count(replies) + 1) more_replies |= G::bit(square);
      if (next_replies & kCorners) gives_corner |= G::bit(square);
      if (!((state.other ^ next.own) & G::dilate(next.empty))) quiet |= G::bit(square);
    }
    write_planes(
        row, {moves, state.own, state.other, state.empty, replies, stable(state.own, state.empty),
              stable(state.other, state.empty), state.own & beside_empty,
              state.other & beside_empty, fewer_replies, more_replies, gives_corner, quiet,
              odd_regions(state.empty), count(state.empty) % 2 ? G::kAll : 0, kCorners});
  }

  static bool can_follow(const State& later, const State& root) {
    return !(later.empty & ~root.empty);
  }

  // In Othello's notation, a1 is at the top left.
  static std::string action_name(int action) {
    return action == kPass ? "pass" : std::string{char('a' + action % 8), char('1' + action / 8)};
  }
  static std::map<int, int> ladder() {
    return {{10, 1000}, {100, 1530}, {1000, 1920}, {10000, 2110}};
  }

 private:
  // With up to this many empty squares, a proof takes less time than the net does.
  static constexpr int kSolvedSquares = 7;
  bool solves_ = false;

  // Returns the regions of an odd number of empty squares, where the first to play also plays last.
  static Bits odd_regions(Bits empty) {
    Bits odd = 0;
    while (empty) {
      const Bits region = G::flood(G::bit(lowest(empty)), empty);
      if (count(region) % 2) odd |= region;
      empty ^= region;
    }
    return odd;
  }
};

}  // namespace volley::othello

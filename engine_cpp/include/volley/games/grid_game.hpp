// The parts of the contract in mcts/game.hpp that games of stones on a grid share. A game derives
// from GridGame, writes `start`, `legal`, `play`, `outcome` and `encode`, and hides any default
// here that does not suit it.
//
// The build finds every folder beside this file. The folder NAME must have a game.hpp that defines
// volley::NAME::Game, which is then trained as `game = "NAME"`. If Game also has a constructor that
// takes a size, then "NAME9" calls it with 9.
#pragma once

#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>

#include "volley/games/position.hpp"
#include "volley/mcts/game.hpp"

namespace volley {

// Rows and Columns give the largest board. A game may choose a smaller one when it is constructed.
template <int Rows, int Columns = Rows>
class GridGame {
 public:
  using G = Grid<Rows, Columns>;
  using Bits = typename G::Bits;
  using State = Position<Rows, Columns>;
  using Action = std::conditional_t<(G::kSquares < 255), uint8_t, uint16_t>;
  static constexpr int kMaxLegal = G::kSquares + 1, kSubMoves = 1;
  static constexpr bool kHasSolver = false, kSolverEndsGames = false;

  // By default, an action is a square, plane 0 marks the legal ones, and each is played only once.
  // `symmetries` is 1, 2, 4 or 8, which takes the first so many of `transform_square`.
  GridGame(int planes, int symmetries, int rows = Rows, int columns = Columns) {
    if (planes % 8) throw std::invalid_argument("its planes must be a multiple of 8");
    if (rows > Rows || columns > Columns) throw std::invalid_argument("its board is too large");
    const int squares = rows * columns;
    shape_ = {
        planes, rows, columns, true, squares, squares, 1, symmetries, squares + kBytesAfterCells,
        squares};
    for (int symmetry = 0; symmetry < symmetries; ++symmetry) {
      for (int s = 0; s < squares; ++s) {
        images_[symmetry][s] = Action(transform_square(s, symmetry, rows, columns));
      }
    }
  }

  const GameShape& shape() const { return shape_; }
  void store(const State& state, uint8_t* bytes) const { state.store(bytes, shape_.squares()); }
  State load(const uint8_t* bytes) const { return State::load(bytes, shape_.squares()); }

  State transformed(const State& state, int symmetry) const {
    const auto image = [&](Bits set) {
      Bits result = 0;
      while (set) result |= G::bit(images_[symmetry][pop(set)]);
      return result;
    };
    const uint8_t chosen = state.phase > 0 ? uint8_t(images_[symmetry][state.chosen]) : 0;
    return {image(state.own), image(state.other), image(state.empty),
            state.mover,      state.phase,        chosen};
  }

  // An action beyond the squares, such as a pass, stays as it is.
  int transformed_action(int action, int symmetry) const {
    return action < shape_.squares() ? images_[symmetry][action] : action;
  }

  static Bits territory(const State& state) { return state.own; }
  static bool can_follow(const State& /*later*/, const State& /*root*/) { return false; }
  static bool same_move(const State& state, const State& root) { return state == root; }

  // The searches need nothing below, which is for players and ratings.

  static constexpr const char* kSides[2] = {"Black", "White"};
  static constexpr int kOpeningMoves = 4;  // A match's games open with this many random moves.

  // Returns an action's notation. The square a1 is at the bottom left.
  std::string action_name(int action) const {
    const int columns = shape_.columns;
    if (action >= shape_.squares()) return "pass";
    return char('a' + action % columns) + std::to_string(shape_.rows - action / columns);
  }

  // Returns the square that a person clicks to play a legal action, or -1 for a button.
  int action_square(const State& /*state*/, int action) const {
    return action < shape_.squares() ? action : -1;
  }

  // Returns the Elo of `mcts:N` by N, as benchmarks/ladder.py measures it, or nothing if it has not
  // been measured. These numbers define the game's rating scale.
  std::map<int, int> ladder() const { return {}; }

 protected:
  // Writes a net's input row. Planes that are not given are empty.
  void write_planes(uint8_t* row, std::initializer_list<Bits> planes) const {
    const size_t bytes = size_t(shape_.plane_bytes());
    std::memset(row, 0, size_t(shape_.row_bytes()));
    for (const Bits& plane : planes) std::memcpy(row, &plane, bytes), row += bytes;
  }

  GameShape shape_;

 private:
  Action images_[8][G::kSquares] = {};
};

}  // namespace volley

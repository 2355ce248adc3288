// The contract between MCTS, a game and a neural network.
//
// Every search is a template over a `Game` of two players, with no chance and no hidden
// information. Actions are numbers. The mover may stay the same after one, either for another move
// or because a move takes several actions (sub-moves), as in Amazons. A pass is an action like any
// other. games/grid_game.hpp provides all but the first five functions for games on a grid.
//
//   struct Game {
//     State start();
//     Set legal(const State&);       A set as in games/bits.hpp, which is not empty before the end.
//     void play(State&, int action);
//     std::optional<Outcome> outcome(const State&);   The result, if the game is over.
//     void encode(const State&, uint8_t* row);        Writes the net's input row.
//
//     struct State;                  A value with `mover`, `phase`, `chosen`, `pass_turn()`, `==`
//                                    and `key()`, as in games/position.hpp. None may recur.
//     using Action;                  An unsigned type that holds the number of actions.
//     static constexpr int kMaxLegal;   The most legal actions in a state, or 0 if it is not known.
//     static constexpr int kSubMoves;   The most actions in a move. `phase` is 0 between moves.
//     const GameShape& shape();
//     void store(const State&, uint8_t* bytes);       Writes what a sample keeps of a position.
//     State load(const uint8_t* bytes);               Reads enough for `legal` and `encode`.
//     State transformed(const State&, int symmetry);
//     int transformed_action(int action, int symmetry);
//     bool same_move(const State&, const State& root);    Whether no move ends between them.
//     bool can_follow(const State&, const State& root);   Whether timed play keeps its node. If
//                                                         it does, it must keep the children too.
//     Set territory(const State&);   The mover's squares at the end, for the auxiliary target of
//                                    ownership. It is not called if `shape().owners` is 0.
//
//     static constexpr bool kHasSolver;   If so, the searches call `solve` instead of `outcome`:
//     void set_effort(int positions);                     Limits the work of one `solve`.
//     std::optional<Outcome> solve(const State&);         The result, if it is final or proven.
//     static constexpr bool kSolverEndsGames;   Whether self-play stops at a proven position, and a
//                                               bot has the solver play on from there.
//   };
//
// No search calls the net itself. Its `gather` writes a batch of input rows for the leaves that it
// has reached, the caller evaluates them, and its `absorb` takes one output row for each.
#pragma once

#include <optional>
#include <vector>

#include "volley/games/bits.hpp"
#include "volley/games/shape.hpp"
#include "volley/half.hpp"

namespace volley {

// Says how a game ended, for the mover.
struct Outcome {
  int result;    // This is 1 for a win, 0 for a draw and -1 for a loss.
  float margin;  // This is an auxiliary target, which should be within about the board's width.
};

// Returns a search's own copy of the game, whose solver, if it has one, has that effort.
template <class Game>
Game with_effort(Game game, [[maybe_unused]] int effort) {
  if constexpr (Game::kHasSolver) game.set_effort(effort);
  return game;
}

// Returns the outcome of a state that is final, or, with `Solves`, that the solver can prove.
template <bool Solves, class Game>
inline std::optional<Outcome> proven_outcome(Game& game, const typename Game::State& state) {
  if constexpr (Solves) {
    return game.solve(state);
  } else {
    return game.outcome(state);
  }
}

// Plays `action` and every forced action after it, since a forced action never gets a node, and
// calls `played(action)` after each. Returns the outcome if it is known before there is a choice.
template <bool Solves, class Game, class F>
inline std::optional<Outcome> play_until_choice(Game& game, typename Game::State& state, int action,
                                                F played) {
  for (;;) {
    game.play(state, action);
    played(action);
    if (const auto outcome = proven_outcome<Solves>(game, state)) return outcome;
    auto actions = game.legal(state);
    action = pop(actions);
    if (actions) return std::nullopt;
  }
}

template <class Game>
inline std::optional<Outcome> play_until_choice(Game& game, typename Game::State& state,
                                                int action) {
  return play_until_choice<Game::kHasSolver>(game, state, action, [](int) {});
}

// Builds one player's whole move from its sub-moves, and plays the forced ones by itself.
template <class Game>
struct PartialMove {
  typename Game::State state;  // This is the position after `actions`.
  std::vector<int> actions;
  bool complete = true;

  void begin(const Game& game, const typename Game::State& position) {
    *this = {position, {}, false};
    play_forced(game);
  }

  void play(const Game& game, int action) {
    game.play(state, action);
    actions.push_back(action);
    complete = state.phase == 0 || game.outcome(state);
    if (!complete) play_forced(game);
  }

  void play_forced(const Game& game) {
    auto choices = game.legal(state);
    if (count(choices) == 1) play(game, pop(choices));
  }
};

}  // namespace volley

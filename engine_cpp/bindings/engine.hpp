// What the parts of the engine's Python module share. The module has a class for each game, to
// which games.cpp adds the rules and mcts.cpp the searches. Python calls a position a board, and
// holds that of a C++ game as bytes.
#pragma once

#include <string>
#include <type_traits>

#include "game_list.hpp"
#include "python_game.hpp"
#include "volley/games/amazons/game.hpp"

namespace volley::bindings {

using Bytes = py::array_t<uint8_t, py::array::c_style>;

void bind_games(py::module_& engine);
void bind_amazons(py::module_& engine);
void bind_mcts(py::module_& engine);

template <class T>
struct Type {
  using type = T;
};

// Calls `bind(Type<Game>, name)` for each C++ game. CMake lists their folders in game_list.hpp.
template <class F>
void each_game(F bind) {
  bind(Type<amazons::Game<6>>{}, "amazons6");
  bind(Type<amazons::Game<8>>{}, "amazons8");
  bind(Type<amazons::Game<10>>{}, "amazons10");
#define VOLLEY_BIND(name) bind(Type<name::Game>{}, #name);
  VOLLEY_EACH_GAME(VOLLEY_BIND)
#undef VOLLEY_BIND
}

// Returns the Python class of a game that games.cpp has bound, for adding to it.
template <class Game>
py::class_<Game> class_of() {
  return py::reinterpret_borrow<py::class_<Game>>(py::type::of<Game>());
}

template <class Game>
constexpr bool kIsPython = std::is_same_v<Game, PythonGame>;

// Runs work on a game, and lets other Python threads run meanwhile unless the game is in Python.
template <class Game, class F>
auto run(F work) {
  if constexpr (kIsPython<Game>) {
    return work();
  } else {
    return without_gil(work);
  }
}

template <class Game>
typename Game::State to_state(const Game& game, const py::handle& board) {
  if constexpr (kIsPython<Game>) {
    return board.cast<PythonGame::State>();
  } else {
    const std::string bytes = board.cast<std::string>();
    require(int(bytes.size()) == game.shape().board_bytes, "the board has the wrong size");
    return game.load(reinterpret_cast<const uint8_t*>(bytes.data()));
  }
}

template <class Game>
py::object to_board(const Game& game, const typename Game::State& state) {
  if constexpr (kIsPython<Game>) {
    return py::cast(state);
  } else {
    std::string bytes(size_t(game.shape().board_bytes), 0);
    game.store(state, reinterpret_cast<uint8_t*>(bytes.data()));
    return py::bytes(bytes);
  }
}

// Returns input rows of bytes as a model's signature has them: as bytes, or else as half floats.
inline py::object typed_rows(const py::object& rows, const GameShape& shape) {
  return shape.binary ? rows : rows.attr("view")("float16");
}

// Converts a board in which the game is not over.
template <class Game>
typename Game::State to_live_state(const Game& game, const py::handle& board) {
  const auto state = to_state(game, board);
  require(!game.outcome(state), "the mover has no move");
  return state;
}

// Lets Ctrl-C interrupt a long call. The caller must hold the GIL.
inline void check_signals() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace volley::bindings

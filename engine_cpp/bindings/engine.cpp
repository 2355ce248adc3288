// Defines the engine's Python module. CMake builds it once for each instruction set, under the name
// in VOLLEY_MODULE.
#include "engine.hpp"

PYBIND11_MODULE(VOLLEY_MODULE, engine) {
  engine.doc() = "Volley's rules and MCTS, with one class for each game.";
  volley::bindings::bind_games(engine);
  volley::bindings::bind_amazons(engine);
  volley::bindings::bind_mcts(engine);
}

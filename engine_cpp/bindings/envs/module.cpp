#include "envs.hpp"

PYBIND11_MODULE(_envs, module) {
  module.doc() = "Volley's vectorised environments.";
  volley::bindings::bind_maze(module);
  volley::bindings::bind_particles(module);
  volley::bindings::bind_traffic(module);
  volley::bindings::bind_rps(module);
}

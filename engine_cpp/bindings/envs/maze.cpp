#include "volley/envs/maze.hpp"

#include "envs.hpp"

namespace volley::bindings {

void bind_maze(py::module_& module) {
  // The walker's cell, the open exit's, and where each move leads from each cell.
  bind_batch<envs::Maze>(module, "Maze").def("plan", [](envs::Batch<envs::Maze>& batch, size_t i) {
    const envs::Maze& maze = batch.world(i);
    return std::tuple(maze.cell, maze.settings.exit, maze.settings.layout->next);
  });
}

}  // namespace volley::bindings

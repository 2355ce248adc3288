// The bindings only convert. Each file adds its part to one submodule for each game.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>
#include <type_traits>

#include "volley/board.hpp"

namespace volley::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

using Bytes = py::array_t<uint8_t, py::array::c_style>;

void bind_amazons(py::module_& engine);
void bind_search(py::module_& engine);
void bind_analysis(py::module_& engine);
void bind_net(py::module_& engine);

// Calls `bind(submodule, size)` for each size of the Amazons board.
template <class F>
void each_amazons_board(py::module_& engine, F bind) {
  bind(engine.def_submodule("amazons6"), std::integral_constant<int, 6>{});
  bind(engine.def_submodule("amazons8"), std::integral_constant<int, 8>{});
  bind(engine.def_submodule("amazons10"), std::integral_constant<int, 10>{});
}

template <class F>
auto without_gil(F work) {
  py::gil_scoped_release released;
  return work();
}

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

template <int N>
Position<N> to_position(const std::string& bytes) {
  Board<N> board;
  require(bytes.size() == sizeof board, "the board has the wrong size");
  std::memcpy(&board, bytes.data(), sizeof board);
  return Position<N>::from(board);
}

template <int N>
py::bytes to_bytes(const Position<N>& position) {
  const Board<N> board = position.board();
  return {reinterpret_cast<const char*>(&board), sizeof board};
}

}  // namespace volley::bindings

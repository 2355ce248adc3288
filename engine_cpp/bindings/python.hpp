// What every binding needs of pybind11.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace volley::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

template <class F>
auto without_gil(F work) {
  py::gil_scoped_release released;
  return work();
}

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

}  // namespace volley::bindings

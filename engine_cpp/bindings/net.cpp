#include <optional>

#include "bindings.hpp"
#include "volley/net/resnet.hpp"

namespace volley::bindings {
namespace {

using namespace volley::net;
using Array = py::array_t<float, py::array::c_style | py::array::forcecast>;
// Never a converted copy (see `noconvert`), so that what is written reaches the caller.
using Exact = py::array_t<float, py::array::c_style>;
using Pair = std::pair<Array, Array>;

Floats to_floats(const Array& array, py::ssize_t size) {
  require(array.size() == size, "a weight has the wrong size");
  return {array.data(), size_t(size)};
}

Layer to_layer(const Pair& parts, int in, int out) {
  require(in % 8 == 0 && out % 16 == 0, "channels must be a multiple of 16");
  const bool spatial = parts.first.ndim() == 4;
  return {to_floats(parts.first, (spatial ? 9 : 1) * in * out), to_floats(parts.second, out), in,
          out, spatial};
}

Weights to_weights(const Pair& stem,
                   const std::vector<std::tuple<Pair, Pair, std::optional<Array>>>& blocks,
                   const Array& policy, const Pair& hidden, const Array& value) {
  const int planes = int(stem.first.shape(2)), channels = int(stem.first.shape(3));
  const int units = int(hidden.second.size()), features = channels + planes;
  Weights weights{to_layer(stem, planes, channels),
                  {},
                  to_floats(policy, 3 * channels),
                  to_layer(hidden, features, units),
                  to_floats(value, units + features + 1)};
  for (const auto& [first, second, pooling] : blocks) {
    Block& block = weights.blocks.emplace_back();
    block.first = to_layer(first, channels, channels);
    block.second = to_layer(second, channels, channels);
    if (pooling) block.pooling = {to_floats(*pooling, channels * channels), {}, channels, channels};
  }
  return weights;
}

template <int N>
Shape shape_of(const Exact& boards, const Exact& kernel) {
  const py::ssize_t axes = kernel.ndim();
  const Shape shape{int(boards.shape(0)), int(kernel.shape(axes - 2)), int(kernel.shape(axes - 1))};
  require(shape.in % 8 == 0 && shape.out % 16 == 0, "channels must be a multiple of 16");
  require(boards.size() == py::ssize_t(shape.positions) * N * N * shape.in &&
              kernel.size() == (axes == 2 ? 1 : 9) * shape.in * shape.out,
          "the boards do not match the kernel");
  return shape;
}

template <class A>
auto checked(A& array, py::ssize_t size) {
  require(array.size() == size, "an array has the wrong size");
  if constexpr (std::is_const_v<A>) {
    return array.data();
  } else {
    return array.mutable_data();
  }
}

template <int N>
void forward(const Exact& boards, const Exact& kernel, const Exact& bias,
             const std::optional<Exact>& skip, Exact result) {
  const Shape shape = shape_of<N>(boards, kernel);
  const py::ssize_t biases = py::ssize_t(shape.positions) * shape.out, size = biases * N * N;
  Forward pass{boards.data(), kernel.data(), checked(bias, biases),
               skip ? checked(*skip, size) : nullptr, checked(result, size)};
  without_gil([&] {
    if (kernel.ndim() == 2) return Pointwise<N>::forward(pass, shape);
    thread_local Convolution<N> convolution;
    const Floats transformed = Winograd<N>::transform_kernel(kernel.data(), shape.in, shape.out);
    pass.kernel = transformed.data();
    convolution.forward(pass, shape);
  });
}

template <int N>
void backward(const Exact& boards, const Exact& kernel, const Exact& result, const Exact& slopes,
              Exact skip_slopes, Exact bias_slopes, Exact kernel_slopes,
              std::optional<Exact> board_slopes) {
  const Shape shape = shape_of<N>(boards, kernel);
  require(!board_slopes || shape.in % 16 == 0, "channels must be a multiple of 16");
  const py::ssize_t biases = py::ssize_t(shape.positions) * shape.out, size = biases * N * N;
  const Backward pass{boards.data(),
                      kernel.data(),
                      checked(result, size),
                      checked(slopes, size),
                      checked(skip_slopes, size),
                      checked(bias_slopes, biases),
                      checked(kernel_slopes, kernel.size()),
                      board_slopes ? checked(*board_slopes, boards.size()) : nullptr};
  without_gil([&] {
    thread_local Convolution<N> convolution;
    kernel.ndim() == 2 ? Pointwise<N>::backward(pass, shape) : convolution.backward(pass, shape);
  });
}

template <int N>
py::array evaluate(const ResNet<N>& net, const Bytes& rows) {
  require(rows.ndim() == 2 && rows.shape(1) == net.row_bytes(), "the rows have the wrong size");
  const int positions = int(rows.shape(0));
  py::array replies(py::dtype("float16"), std::vector<py::ssize_t>{positions, N * N + 1});
  auto* written = static_cast<Reply<N>*>(replies.mutable_data());
  without_gil([&] {
    thread_local typename ResNet<N>::Workspace space;
    net.evaluate(rows.data(), written, positions, space);
  });
  return replies;
}

// The last block's outputs for one row, [square][channel].
template <int N>
py::array trunk(const ResNet<N>& net, const Bytes& row) {
  require(row.size() == net.row_bytes(), "the row has the wrong size");
  typename ResNet<N>::Workspace space;
  Reply<N> reply;
  net.evaluate(row.data(), &reply, 1, space);
  return py::array_t<float>({N * N, net.channels()}, space.trunk.data());
}

template <int N>
void bind_board(py::module_ game) {
  game.def("convolve", &forward<N>, "boards"_a, "kernel"_a, "bias"_a, "skip"_a,
           "result"_a.noconvert());
  game.def("convolve_backward", &backward<N>, "boards"_a, "kernel"_a, "result"_a, "slopes"_a,
           "skip_slopes"_a.noconvert(), "bias_slopes"_a.noconvert(), "kernel_slopes"_a.noconvert(),
           "board_slopes"_a.noconvert());
  py::class_<ResNet<N>>(game, "ResNet")
      .def(py::init<Weights>())
      .def("__call__", &evaluate<N>)
      .def("trunk", &trunk<N>);
}

}  // namespace

void bind_net(py::module_& engine) {
  py::class_<Weights>(engine, "Weights")
      .def(py::init(&to_weights), py::kw_only(), "stem"_a, "blocks"_a, "policy"_a, "hidden"_a,
           "value"_a);
  bind_board<4>(engine.def_submodule("toy"));
  each_amazons_board(engine, [](py::module_ game, auto size) { bind_board<size()>(game); });
}

}  // namespace volley::bindings

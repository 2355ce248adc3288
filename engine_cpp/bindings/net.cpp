// Defines the Python module of the CPU kernels: the whole net for inference, and its trunk and Muon
// for training. CMake builds it once for each instruction set, under the name in VOLLEY_MODULE.
#include <functional>
#include <memory>
#include <optional>

#include "python.hpp"
#include "volley/net/orthogonalise.hpp"
#include "volley/net/resnet.hpp"
#include "volley/net/trunk_training.hpp"

namespace volley::bindings {
namespace {

using namespace volley::net;
using Array = py::array_t<float, py::array::c_style | py::array::forcecast>;
// A Buffer is never a converted copy (see `noconvert`), so what is written reaches the caller.
using Buffer = py::array_t<float, py::array::c_style>;
using Params = std::pair<Array, Array>;  // These are a layer's weights and bias.
using BlockParams = std::tuple<Params, Params, std::optional<Array>>;

// Reads the sizes that a net depends on from Python's `GameShape`.
GameShape to_shape(const py::object& sizes) {
  const auto size = [&](const char* name) { return sizes.attr(name).cast<int>(); };
  GameShape shape{size("planes"), size("rows"), size("columns"), size("binary") != 0,
                  size("actions")};
  shape.policy_planes = size("policy_planes");
  return shape;
}

Floats to_floats(const Array& array, py::ssize_t size) {
  require(array.size() == size, "a weight has the wrong size");
  return {array.data(), size_t(size)};
}

Layer to_layer(const Params& parts, int in, int out) {
  require(out % 16 == 0, "channels must be a multiple of 16");
  const bool spatial = parts.first.ndim() == 4;
  return {to_floats(parts.first, (spatial ? 9 : 1) * in * out), to_floats(parts.second, out), in,
          out, spatial};
}

TrunkWeights to_trunk(const Params& stem, const std::vector<BlockParams>& blocks,
                      const GameShape& shape) {
  const int channels = int(stem.second.size());
  TrunkWeights weights{to_layer(stem, round_up(shape.planes, 8), channels), {}};
  for (const auto& [first, second, pooling] : blocks) {
    Block& block = weights.blocks.emplace_back();
    block.first = to_layer(first, channels, channels);
    block.second = to_layer(second, channels, channels);
    if (pooling) block.pooling = {to_floats(*pooling, channels * channels), {}, channels, channels};
  }
  return weights;
}

Precision to_precision(bool int16) { return int16 ? Precision::kInt16 : Precision::kFloat; }

// Returns the rows as one block of memory, after checking their size.
py::array packed_rows(const py::array& rows, py::ssize_t positions, const GameShape& shape) {
  const py::array packed = py::array::ensure(rows, py::array::c_style);
  require(packed.nbytes() == positions * shape.row_bytes(), "the rows have the wrong size");
  return packed;
}

const uint8_t* bytes_of(const py::array& array) {
  return static_cast<const uint8_t*>(array.data());
}

// Holds a ResNet with whichever tiling suits its board. Threads may share it.
class AnyResNet {
 public:
  AnyResNet(const Params& stem, const std::vector<BlockParams>& blocks, const Array& policy,
            const Params& hidden, const Array& value, const std::optional<Params>& actions,
            const py::object& sizes, bool int16)
      : shape_(to_shape(sizes)), channels_(int(stem.second.size())) {
    const GameShape& shape = shape_;
    const bool flat = shape.policy_planes == 0;
    const int units = int(hidden.second.size());
    const int features =
        round_up(shape.planes, 8) + (flat ? kFlatChannels * shape.squares() : 0) + channels_;
    const int scores = flat ? shape.actions / shape.squares() : shape.policy_planes;
    require(flat == actions.has_value(), "the policy head does not suit the game");
    Weights weights{to_trunk(stem, blocks, shape), to_floats(policy, scores * channels_),
                    to_layer(hidden, features, units), to_floats(value, units + features + 1),
                    flat ? to_layer(*actions, units, round_up(shape.actions, 16)) : Layer{}};
    with_tiling(shape.rows, shape.columns, [&](auto board) {
      using Net = ResNet<decltype(board)>;
      const auto net = without_gil([&] {
        return std::make_shared<const Net>(std::move(weights), shape, to_precision(int16));
      });
      run_ = [net](const uint8_t* rows, Half* outputs, int positions) -> const float* {
        thread_local typename Net::Workspace workspace;
        net->evaluate(rows, outputs, positions, workspace);
        return workspace.trunk.data();
      };
    });
  }

  // Returns float16 outputs [position, actions + 1]: the logits, and then the value.
  py::array evaluate(const py::array& rows) const {
    require(rows.ndim() == 2, "the rows must have two axes");
    const py::ssize_t positions = rows.shape(0);
    py::array outputs(py::dtype("float16"), {positions, py::ssize_t(shape_.output_width())});
    run(rows, static_cast<Half*>(outputs.mutable_data()), positions);
    return outputs;
  }

  // Returns the last block's activations for one row, as [square, channel].
  py::array trunk(const py::array& row) const {
    std::vector<Half> output(size_t(shape_.output_width()));
    return py::array_t<float>({shape_.squares(), channels_}, run(row, output.data(), 1));
  }

 private:
  const float* run(const py::array& rows, Half* outputs, py::ssize_t positions) const {
    const py::array packed = packed_rows(rows, positions, shape_);
    const uint8_t* data = bytes_of(packed);
    return without_gil([&] { return run_(data, outputs, int(positions)); });
  }

  GameShape shape_;
  int channels_;
  // It evaluates rows, and returns the trunk of the last group, which this thread's next call
  // reuses.
  std::function<const float*(const uint8_t*, Half*, int)> run_;
};

// Holds a TrunkTraining with whichever tiling suits its board. Threads may share it.
class AnyTrunkTraining {
 public:
  // `head` is [score, channel].
  AnyTrunkTraining(const Params& stem, const std::vector<BlockParams>& blocks, const Array& head,
                   const py::object& sizes, bool int16)
      : shape_(to_shape(sizes)),
        channels_(int(stem.second.size())),
        layers_(1 + 2 * int(blocks.size())),
        scores_(int(head.shape(0))) {
    const TrunkWeights weights = to_trunk(stem, blocks, shape_);
    with_tiling(shape_.rows, shape_.columns, [&](auto board) {
      using Training = TrunkTraining<decltype(board)>;
      const auto training = std::make_shared<const Training>(
          weights, to_floats(head, scores_ * channels_), scores_, shape_, to_precision(int16));
      const auto workspace = []() -> auto& {
        thread_local typename Training::Workspace own;
        return own;
      };
      forward_ = [=](auto... arguments) { training->forward(arguments..., workspace()); };
      backward_ = [=](auto... arguments) { return training->backward(arguments..., workspace()); };
    });
  }

  // Fills in `scores` and `pooled`, and returns the activations, which `backward` needs.
  Buffer forward(const py::array& rows, Buffer scores, Buffer pooled) const {
    const py::ssize_t positions = count_positions(scores, pooled);
    const py::array packed = packed_rows(rows, positions, shape_);
    Buffer activations(activation_size(positions));
    const uint8_t* data = bytes_of(packed);
    float* boards = aligned(activations.mutable_data());
    const TrunkOutputs<float> outputs{scores.mutable_data(), pooled.mutable_data()};
    without_gil([&] { forward_(data, int(positions), boards, outputs); });
    return activations;
  }

  // Returns flat gradients: of the stem's weights and bias, of the same for each block's two layers
  // and then of any pooling, and of the head.
  std::vector<Buffer> backward(const py::array& rows, Buffer activations, const Array& scores_grad,
                               const Array& pooled_grad) const {
    const py::ssize_t positions = count_positions(scores_grad, pooled_grad);
    const py::array packed = packed_rows(rows, positions, shape_);
    require(activations.size() == activation_size(positions), "the activations do not fit");
    const uint8_t* data = bytes_of(packed);
    const float* boards = aligned(activations.mutable_data());
    const TrunkOutputs<const float> grads{scores_grad.data(), pooled_grad.data()};
    const TrunkGradients total =
        without_gil([&] { return backward_(data, int(positions), boards, grads); });

    std::vector<Buffer> arrays;
    const auto add = [&](const Layer& layer, bool has_bias = true) {
      arrays.emplace_back(layer.taps() * layer.in * layer.out, layer.weights.data());
      if (has_bias) arrays.emplace_back(layer.out, layer.bias.data());
    };
    add(total.stem);
    for (const Block& block : total.blocks) {
      add(block.first), add(block.second);
      if (block.pooling.out) add(block.pooling, false);
    }
    arrays.emplace_back(scores_ * channels_, total.head.data());
    return arrays;
  }

 private:
  // numpy does not start its arrays on a cache line, so the activations have one to spare.
  py::ssize_t activation_size(py::ssize_t positions) const {
    return layers_ * positions * shape_.squares() * channels_ + 16;
  }
  static float* aligned(float* data) { return data + -reinterpret_cast<uintptr_t>(data) % 64 / 4; }

  py::ssize_t count_positions(const py::array& scores, const py::array& pooled) const {
    const py::ssize_t positions = pooled.shape(0);
    require(scores.size() == positions * shape_.squares() * scores_ &&
                pooled.size() == positions * (round_up(shape_.planes, 8) + channels_),
            "an array has the wrong size");
    return positions;
  }

  GameShape shape_;
  int channels_, layers_, scores_;
  std::function<void(const uint8_t*, int, float*, TrunkOutputs<float>)> forward_;
  std::function<TrunkGradients(const uint8_t*, int, const float*, TrunkOutputs<const float>)>
      backward_;
};

// Orthogonalises each matrix of [batch, rows, columns], which may be a transposed view.
Buffer orthogonalised(const py::array_t<float>& matrices, int steps, float linear, float cubic,
                      float quintic) {
  require(matrices.ndim() == 3, "the matrices must have three axes");
  const int rows = int(matrices.shape(1)), columns = int(matrices.shape(2));
  const auto stride = [&](int axis) { return int(matrices.strides(axis) / matrices.itemsize()); };
  Buffer result({int(matrices.shape(0)), rows, columns});
  for (py::ssize_t m = 0; m < matrices.shape(0); ++m) {
    orthogonalise({matrices.data(m), stride(1), stride(2)}, result.mutable_data(m), rows, columns,
                  {steps, linear, cubic, quintic});
  }
  return result;
}

// Returns the multiplications of one position's 3 x 3 convolution, for each pair of channels.
int convolution_cost(int rows, int columns) {
  return with_tiling(rows, columns, [](auto board) { return board.cost(); });
}

}  // namespace
}  // namespace volley::bindings

// The classes are local to the module, so that one process can compare several builds.
PYBIND11_MODULE(VOLLEY_MODULE, kernels) {
  using namespace volley::bindings;
  kernels.doc() = "The CPU kernels of Volley's residual net.";
  kernels.attr("has_int16_products") = VOLLEY_X86_LANES > 0;
  kernels.def("convolution_cost", &convolution_cost);
  kernels.def("orthogonalised", &orthogonalised);
  py::class_<AnyResNet>(kernels, "ResNet", py::module_local())
      .def(py::init<Params, std::vector<BlockParams>, Array, Params, Array, std::optional<Params>,
                    py::object, bool>(),
           py::kw_only(), "stem"_a, "blocks"_a, "policy"_a, "hidden"_a, "value"_a, "actions"_a,
           "shape"_a, "int16"_a)
      .def("__call__", &AnyResNet::evaluate)
      .def("trunk", &AnyResNet::trunk);
  py::class_<AnyTrunkTraining>(kernels, "TrunkTraining", py::module_local())
      .def(py::init<Params, std::vector<BlockParams>, Array, py::object, bool>(), py::kw_only(),
           "stem"_a, "blocks"_a, "head"_a, "shape"_a, "int16"_a)
      .def("forward", &AnyTrunkTraining::forward, "rows"_a, "scores"_a.noconvert(),
           "pooled"_a.noconvert())
      .def("backward", &AnyTrunkTraining::backward, "rows"_a, "activations"_a.noconvert(),
           "scores_grad"_a, "pooled_grad"_a);
}

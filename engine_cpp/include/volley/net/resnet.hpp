// CPU inference for the residual net of volley/algorithms/alphazero/net.py, from input rows to
// outputs. A ResNet owns its weights and never changes, so threads can share it. Each thread brings
// its own Workspace.
#pragma once

#include <cmath>

#include "volley/games/bits.hpp"
#include "volley/net/trunk.hpp"

namespace volley::net {

// Without policy planes, the hidden layer also reads this many channels of every square.
constexpr int kFlatChannels = 8;

template <class Tiles>
class ResNet {
 public:
  struct Workspace {
    typename Trunk<Tiles>::Workspace layers;
    Floats trunk, inner, features, hidden, logits;
  };

  ResNet(Weights weights, const GameShape& shape, Precision precision = Precision::kFloat)
      : trunk_(weights, shape, precision), heads_(std::move(weights)), shape_(shape) {
    heads_.stem = {}, heads_.blocks.clear();
  }

  int channels() const { return trunk_.channels(); }
  const GameShape& shape() const { return shape_; }

  // Reads `positions` input rows, and writes an output row for each.
  void evaluate(const uint8_t* rows, Half* outputs, int positions, Workspace& s) const {
    const int group = trunk_.board().group();
    const auto reserve = [&](Floats& floats, int size) { floats.resize(size_t(group * size)); };
    reserve(s.trunk, shape_.squares() * channels());
    reserve(s.inner, shape_.squares() * channels());
    reserve(s.features, heads_.hidden.in);
    reserve(s.hidden, heads_.hidden.out);
    reserve(s.logits, heads_.actions.out);
    const auto boards_of = [&](int layer) { return (layer % 2 ? s.inner : s.trunk).data(); };
    for (std::ptrdiff_t first = 0; first < positions; first += group) {
      const uint8_t* from = rows + first * shape_.row_bytes();
      const int size = std::min(group, positions - int(first));
      trunk_.forward(from, size, boards_of, s.layers);
      run_heads(from, outputs + first * shape_.output_width(), size, s);
    }
  }

 private:
  void run_heads(const uint8_t* rows, Half* outputs, int positions, Workspace& s) const {
    const int width = channels(), planes = round_up(shape_.planes, 8), squares = shape_.squares();
    const int size = heads_.hidden.in, units = heads_.hidden.out;
    const bool flat = shape_.policy_planes == 0;
    float *features = s.features.data(), *hidden = s.hidden.data();
    for (int p = 0; p < positions; ++p) {
      pool_planes(shape_, rows + p * shape_.row_bytes(), features + p * size);
    }
    trunk_.pool(s.trunk.data(), positions, features + size - width, size);
    for (int at = 0; flat && at < positions * squares; ++at) {
      std::memcpy(features + at / squares * size + planes + at % squares * kFlatChannels,
                  s.trunk.data() + at * width, kFlatChannels * sizeof(float));
    }
    dense(heads_.hidden, features, hidden, positions);
    for (int c = 0; c < positions * units; c += kLanes) store(hidden + c, relu(load(hidden + c)));
    if (flat) dense(heads_.actions, hidden, s.logits.data(), positions);

    const float* value = heads_.value.data();
    for (int p = 0; p < positions; ++p, outputs += shape_.output_width()) {
      const float* trunk = s.trunk.data() + p * squares * width;
      flat ? write_all_logits(s.logits.data() + p * heads_.actions.out, trunk, outputs)
           : write_legal_logits(rows + p * shape_.row_bytes(), trunk, outputs);
      outputs[shape_.actions] = Half::from(std::tanh(dot(hidden + p * units, value, units) +
                                                     dot(features + p * size, value + units, size) +
                                                     value[units + size]));
    }
  }

  // Scores only the squares that the policy planes mark as legal. Other logits are zero.
  void write_legal_logits(const uint8_t* row, const float* trunk, Half* logits) const {
    const int width = channels(), bytes = (shape_.squares() + 7) / 8, actions = shape_.actions;
    std::fill_n(logits, actions, Half{0});
    for (int plane = 0; plane < shape_.policy_planes; ++plane) {
      for (int byte = 0; byte < bytes; ++byte) {
        for (uint64_t legal = row[plane * bytes + byte]; legal;) {
          const int square = 8 * byte + pop(legal);
          if (square >= shape_.squares()) break;
          logits[square < actions ? square : square % actions] =
              Half::from(dot(trunk + square * width, heads_.policy.data() + plane * width, width));
        }
      }
    }
  }

  // Adds each square's scores to the dense layer's, taking the actions to go square by square.
  void write_all_logits(float* sums, const float* trunk, Half* logits) const {
    const int width = channels(), each = shape_.actions / shape_.squares();
    for (int action = 0; action < each * shape_.squares(); ++action) {
      sums[action] +=
          dot(trunk + action / each * width, heads_.policy.data() + action % each * width, width);
    }
    std::transform(sums, sums + shape_.actions, logits, Half::from);
  }

  static void dense(const Layer& layer, const float* from, float* to, int positions) {
    repeat(layer.bias, to, positions, layer.out);
    multiply<true>({from, layer.in, 1}, layer.weights.data(), to, positions, layer.in, layer.out);
  }

  Trunk<Tiles> trunk_;
  Weights heads_;
  GameShape shape_;
};

}  // namespace volley::net

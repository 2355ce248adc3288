// The weights of the residual net of volley/algorithms/alphazero/net.py, as torch holds them.
#pragma once

#include "volley/net/simd.hpp"

namespace volley::net {

// The convolutions' products are taken in floats, or in 16-bit integers. All else is in floats.
enum class Precision { kFloat, kInt16 };

// Weights are [in][out], or [3][3][in][out] for a spatial layer. `out` is a multiple of 16.
struct Layer {
  Floats weights, bias;
  int in = 0, out = 0;
  bool spatial = false;

  int taps() const { return spatial ? 9 : 1; }
};

// Holds a residual block, optionally with global pooling as in KataGo (Wu, 2019).
struct Block {
  Layer first, second;
  Layer pooling;  // It maps the board's mean to a bias of `first`, and is absent if `out` is 0.
};

struct TrunkWeights {
  Layer stem;  // It reads the game's planes, which empty ones fill up to a multiple of 8.
  std::vector<Block> blocks;
};

struct Weights : TrunkWeights {
  Floats policy;  // Its shape is [policy plane][channel], or [action of a square][channel].
  Layer hidden;   // This reads the pooled inputs, any flat features, and the pooled trunk.
  Floats value;   // These weigh the hidden units, then that layer's inputs, then a constant 1.
  Layer actions;  // Without policy planes, this maps the hidden units to the logits.
};

// Returns a layer with `in` inputs. New inputs have weights of zero, and surplus ones are dropped.
inline Layer with_inputs(const Layer& layer, int in) {
  Layer result{Floats(size_t(layer.taps() * in * layer.out)), layer.bias, in, layer.out,
               layer.spatial};
  for (int tap = 0; tap < layer.taps(); ++tap) {
    std::memcpy(result.weights.data() + tap * in * layer.out,
                layer.weights.data() + tap * layer.in * layer.out,
                sizeof(float) * size_t((in < layer.in ? in : layer.in) * layer.out));
  }
  return result;
}

// Returns the layer that takes a gradient backwards, whose taps are reversed and whose `in` and
// `out` are swapped. It has no bias.
inline Layer flipped(const Layer& layer) {
  const int taps = layer.taps(), in = layer.in, out = layer.out;
  Layer result{Floats(size_t(taps * in * out)), {}, out, in, layer.spatial};
  for (int tap = 0; tap < taps; ++tap) {
    const float* from = layer.weights.data() + tap * in * out;
    float* to = result.weights.data() + (taps - 1 - tap) * in * out;
    for (int i = 0; i < in; ++i) {
      for (int o = 0; o < out; ++o) to[o * in + i] = from[i * out + o];
    }
  }
  return result;
}

}  // namespace volley::net

// Trains the net's trunk: a forward pass that keeps its activations, and the backward pass. Each
// takes a group of positions through every layer while it is in the cache, and hands torch only the
// few numbers that the heads read. A TrunkTraining owns one step's prepared weights, and threads
// can share it. The caller owns every array.
#pragma once

#include "volley/net/trunk.hpp"

namespace volley::net {

// Holds what the heads read of a batch, or the gradients of those arrays.
template <class T>
struct TrunkOutputs {
  T* scores;  // This is the last board times the `head` matrix, [position][score][square].
  T* pooled;  // This is the pooled planes and then the pooled last board, [position][feature].
};

// Adds up the gradient of one layer's weights and bias over the groups of a batch, in floats.
template <class Tiles>
class LayerGradient {
  using W = Winograd<Tiles>;

 public:
  LayerGradient(int in, int out, bool spatial)
      : sum_{Floats(size_t((spatial ? Tiles::kPoints : 1) * in * out)), Floats(size_t(out)), in,
             out, spatial} {}

  // `grad` is the gradient of the layer's result, before its relu. Writes the gradient of each
  // position's bias to `bias_grad`.
  void add(Tiles board, const float* boards, const float* grad, int positions, float* bias_grad,
           Scratch& s) {
    const int in = sum_.in, out = sum_.out, squares = board.squares(), tiles = board.tiles();
    float* weights = sum_.weights.data();
    sum_boards(grad, positions, squares, out, 1, bias_grad, out);
    for (int at = 0; at < positions * out; at += kLanes) {
      float* total = sum_.bias.data() + at % out;
      store(total, load(total) + load(bias_grad + at));
    }
    if (!sum_.spatial) {
      for (int first = 0; first < positions * squares; first += 64) {
        multiply<true>({boards + first * in, 1, in}, grad + first * out, weights, in,
                       std::min(64, positions * squares - first), out);
      }
      return;
    }
    const std::ptrdiff_t in_step = point_step(board, in), step = point_step(board, out);
    s.zeros.resize(size_t(in));
    s.inputs.resize(size_t(Tiles::kPoints * in_step));
    s.products.resize(size_t(Tiles::kPoints * step));
    for (int p = 0; p < positions; ++p) {
      W::transform_input(board, boards + p * squares * in, s.zeros.data(), 1,
                         s.inputs.data() + p * tiles * in, in, in_step);
      W::output_gradient(board, grad + p * squares * out, s.products.data() + p * tiles * out, out,
                         step);
    }
    for (int point = 0; point < Tiles::kPoints; ++point) {
      multiply<true>({s.inputs.data() + point * in_step, 1, in}, s.products.data() + point * step,
                     weights + point * in * out, in, positions * tiles, out);
    }
  }

  Layer total() const {
    if (!sum_.spatial) return sum_;
    Layer layer{Floats(size_t(9 * sum_.in * sum_.out)), sum_.bias, sum_.in, sum_.out, true};
    W::kernel_gradient(sum_.weights.data(), layer.weights.data(), sum_.in, sum_.out);
    return layer;
  }

 private:
  Layer sum_;  // A spatial layer's weights are transformed.
};

struct TrunkGradients : TrunkWeights {
  Floats head;
};

template <class Tiles>
class TrunkTraining {
 public:
  struct Workspace {
    typename Trunk<Tiles>::Workspace trunk;
    Floats grad, inner_grad, bias_grad, shift, pooled;
  };

  // `head` is [score][channel].
  TrunkTraining(const TrunkWeights& weights, Floats head, int scores, const GameShape& shape,
                Precision precision)
      : trunk_(weights, shape, precision),
        head_(std::move(head)),
        scores_(scores),
        planes_(weights.stem.in),
        spatial_stem_(weights.stem.spatial) {
    const int width = trunk_.channels();
    wide_head_ = flipped(with_inputs({head_, {}, scores, width}, round_up(scores, 16)));
    for (const Block& block : weights.blocks) {
      blocks_.push_back({{flipped(block.first), precision},
                         {flipped(block.second), precision},
                         flipped(block.pooling),
                         block.first.spatial,
                         block.second.spatial});
    }
  }

  // Writes every layer's boards to `activations`, which is [layer][position][square][channel].
  void forward(const uint8_t* rows, int positions, float* activations, TrunkOutputs<float> outputs,
               Workspace& s) const {
    const int squares = trunk_.board().squares(), width = trunk_.channels(), wide = wide_head_.out;
    for_each_group(positions, [&](std::ptrdiff_t first, int count) {
      const auto boards_of = [&](std::ptrdiff_t layer) {
        return activations + (layer * positions + first) * squares * width;
      };
      const int row_bytes = trunk_.shape().row_bytes(), features = planes_ + width;
      trunk_.forward(rows + first * row_bytes, count, boards_of, s.trunk);
      const float* last = boards_of(trunk_.layers() - 1);
      trunk_.pool(last, count, outputs.pooled + first * features + planes_, features);
      for (std::ptrdiff_t p = first; p < first + count; ++p) {
        pool_planes(trunk_.shape(), rows + p * row_bytes, outputs.pooled + p * features);
      }
      s.grad.resize(size_t(count * squares * wide));
      multiply<false>({last, width, 1}, wide_head_.weights.data(), s.grad.data(), count * squares,
                      width, wide);
      float* to = outputs.scores + first * squares * scores_;
      for (int p = 0; p < count; ++p) {
        for (int k = 0; k < scores_; ++k) {
          const float* from = s.grad.data() + p * squares * wide + k;
          for (int square = 0; square < squares; ++square) *to++ = from[square * wide];
        }
      }
    });
  }

  TrunkGradients backward(const uint8_t* rows, int positions, const float* activations,
                          TrunkOutputs<const float> grads, Workspace& s) const {
    const Tiles board = trunk_.board();
    const int squares = board.squares(), width = trunk_.channels(), group = board.group();
    for (Floats* boards : {&s.grad, &s.inner_grad}) boards->resize(size_t(group * squares * width));
    for (Floats* row : {&s.bias_grad, &s.shift, &s.pooled}) row->resize(size_t(group * width));
    TrunkGradients result{{}, Floats(size_t(scores_ * width))};
    std::vector<LayerGradient<Tiles>> layers{{round_up(planes_, kLanes), width, spatial_stem_}};
    for (const FlippedBlock& block : blocks_) {
      layers.emplace_back(width, width, block.first_is_spatial);
      layers.emplace_back(width, width, block.second_is_spatial);
      const int pooled = block.pooling.out;
      result.blocks.push_back({{}, {}, {Floats(size_t(pooled * pooled)), {}, pooled, pooled}});
    }

    for_each_group(positions, [&](std::ptrdiff_t first, int count) {
      const auto boards_of = [&](std::ptrdiff_t layer) {
        return activations + (layer * positions + first) * squares * width;
      };
      start_backward(
          boards_of(trunk_.layers() - 1), count,
          {grads.scores + first * squares * scores_, grads.pooled + first * (planes_ + width)},
          result.head, s);
      for (size_t b = blocks_.size(); b-- > 0;) {
        const std::ptrdiff_t input = 2 * std::ptrdiff_t(b);
        block_backward(blocks_[b], boards_of(input), boards_of(input + 1), count,
                       &layers[2 * b + 1], result.blocks[b].pooling, s);
      }
      const float* planes =
          trunk_.planes(rows + first * trunk_.shape().row_bytes(), count, s.trunk);
      layers[0].add(board, planes, s.grad.data(), count, s.bias_grad.data(), s.trunk.convolution);
    });

    result.stem = with_inputs(layers[0].total(), planes_);
    for (size_t b = 0; b < blocks_.size(); ++b) {
      result.blocks[b].first = layers[2 * b + 1].total();
      result.blocks[b].second = layers[2 * b + 2].total();
    }
    return result;
  }

 private:
  struct FlippedBlock {
    Convolution<Tiles> first, second;
    Layer pooling;
    bool first_is_spatial, second_is_spatial;
  };

  template <class F>
  void for_each_group(int positions, F take) const {
    const int group = trunk_.board().group();
    for (int first = 0; first < positions; first += group) {
      take(first, std::min(group, positions - first));
    }
  }

  // Leaves the gradient of the last boards, before their relu, in `s.grad`.
  void start_backward(const float* last, int positions, TrunkOutputs<const float> grads,
                      Floats& head_grad, Workspace& s) const {
    const int squares = trunk_.board().squares(), width = trunk_.channels();
    float* grad = s.grad.data();
    for (int p = 0; p < positions; ++p) {
      const float* scores = grads.scores + p * scores_ * squares;
      const int board = p * squares * width;
      multiply<true>({scores, squares, 1}, last + board, head_grad.data(), scores_, squares, width);
      multiply<false>({scores, 1, squares}, head_.data(), grad + board, squares, scores_, width);
      for (int c = 0; c < width; c += kLanes) {
        const Vec shift = load(grads.pooled + p * (planes_ + width) + planes_ + c) *
                          (kPoolingScale / float(squares));
        for (int at = board + c; at < board + squares * width; at += width) {
          store(grad + at, load(last + at) > 0 ? load(grad + at) + shift : Vec{});
        }
      }
    }
  }

  // Takes `s.grad` from the block's result to its input. A backward pass is itself a convolution,
  // by the flipped kernel, and the gradient through the pooling is its bias.
  void block_backward(const FlippedBlock& block, const float* input, const float* inner,
                      int positions, LayerGradient<Tiles>* layers, Layer& pooling_grad,
                      Workspace& s) const {
    const Tiles board = trunk_.board();
    const int width = trunk_.channels();
    Scratch& scratch = s.trunk.convolution;
    float *grad = s.grad.data(), *inner_grad = s.inner_grad.data();
    float *shift = s.shift.data(), *bias_grad = s.bias_grad.data();
    std::fill_n(shift, positions * width, 0.0f);
    layers[1].add(board, inner, grad, positions, bias_grad, scratch);
    block.second.apply(board, grad, positions, {shift, nullptr, inner_grad, inner}, scratch);
    layers[0].add(board, input, inner_grad, positions, bias_grad, scratch);
    if (block.pooling.out) {
      trunk_.pool(input, positions, s.pooled.data(), width);
      multiply<true>({s.pooled.data(), 1, width}, bias_grad, pooling_grad.weights.data(), width,
                     positions, width);
      multiply<false>({bias_grad, width, 1}, block.pooling.weights.data(), shift, positions, width,
                      width);
      const float scale = kPoolingScale / float(board.squares());
      for (int c = 0; c < positions * width; c += kLanes) store(shift + c, load(shift + c) * scale);
    }
    block.first.apply(board, inner_grad, positions, {shift, grad, grad, input}, scratch);
  }

  Trunk<Tiles> trunk_;
  Floats head_;
  Layer wide_head_;  // This is the head as [channel][score], filled up to 16 scores.
  int scores_, planes_;
  bool spatial_stem_;
  std::vector<FlippedBlock> blocks_;
};

}  // namespace volley::net

// The forward pass of the net's stem and residual blocks, for inference and for training. A Trunk
// owns its prepared weights and never changes, so threads can share it. Each thread brings its own
// Workspace.
#pragma once

#include "volley/net/convolution.hpp"
#include "volley/net/lookup_stem.hpp"

namespace volley::net {

inline void repeat(const Floats& row, float* to, int times, int size) {
  for (int i = 0; i < times; ++i) std::memcpy(to + i * size, row.data(), 4 * size_t(size));
}

// Writes `scale` times each channel's sum over its board, with `stride` between the positions.
__attribute__((flatten)) inline void sum_boards(const float* boards, int positions, int squares,
                                                int width, float scale, float* to, int stride) {
  for (int p = 0; p < positions; ++p) {
    for (int c = 0; c < width; c += kLanes) {
      const float* from = boards + p * squares * width + c;
      Vec sums[4] = {};
      for (int s = 0; s + 4 <= squares; s += 4) {
        unrolled<4>([&](int i) { sums[i] += load(from + (s + i) * width); });
      }
      for (int s = squares / 4 * 4; s < squares; ++s) sums[0] += load(from + s * width);
      store(to + p * stride + c, (sums[0] + sums[1] + sums[2] + sums[3]) * scale);
    }
  }
}

template <class Tiles>
class Trunk {
 public:
  struct Workspace {
    Scratch convolution;
    LookupStem::Scratch stem;
    Floats planes, bias, pooled;
  };

  Trunk(const TrunkWeights& weights, const GameShape& shape, Precision precision)
      : shape_(shape),
        board_(shape.rows, shape.columns),
        channels_(weights.stem.out),
        planes_(round_up(weights.stem.in, kLanes)),
        looks_up_(precision == Precision::kInt16 && shape.binary && weights.stem.spatial),
        stem_bias_(weights.stem.bias) {
    if (looks_up_) {
      lookup_ = LookupStem(weights.stem, shape);
    } else {
      // A user's planes may differ too much in size to share a scale, so they stay floats.
      stem_ = Convolution<Tiles>(with_inputs(weights.stem, planes_), Precision::kFloat);
    }
    for (const Block& block : weights.blocks) {
      blocks_.push_back({{block.first, precision},
                         {block.second, precision},
                         block.first.bias,
                         block.second.bias,
                         block.pooling});
    }
  }

  const GameShape& shape() const { return shape_; }
  Tiles board() const { return board_; }
  int channels() const { return channels_; }
  int layers() const { return 1 + 2 * int(blocks_.size()); }

  // Runs up to a group of input rows. Layer i writes its boards to `boards_of(i)`. Layers that are
  // two apart may share theirs.
  template <class BoardsOf>
  void forward(const uint8_t* rows, int positions, BoardsOf boards_of, Workspace& s) const {
    const int width = channels_;
    s.bias.resize(size_t(positions * width));
    s.pooled.resize(size_t(positions * width));
    float* bias = s.bias.data();  // Each position has its own, to which pooling can add.
    float* trunk = boards_of(0);
    if (looks_up_) {
      for (int p = 0; p < positions; ++p) {
        lookup_.apply(rows + p * shape_.row_bytes(), trunk + p * board_.squares() * width, s.stem);
      }
    } else {
      repeat(stem_bias_, bias, positions, width);
      stem_.apply(board_, planes(rows, positions, s), positions, {bias, nullptr, trunk},
                  s.convolution);
    }
    int layer = 0;
    for (const PreparedBlock& block : blocks_) {
      float *inner = boards_of(++layer), *next = boards_of(++layer);
      repeat(block.first_bias, bias, positions, width);
      if (block.pooling.out) {
        pool(trunk, positions, s.pooled.data(), width);
        multiply<true>({s.pooled.data(), width, 1}, block.pooling.weights.data(), bias, positions,
                       width, width);
      }
      block.first.apply(board_, trunk, positions, {bias, nullptr, inner}, s.convolution);
      repeat(block.second_bias, bias, positions, width);
      block.second.apply(board_, inner, positions, {bias, trunk, next}, s.convolution);
      trunk = next;
    }
  }

  // Pools each channel of the boards, with `stride` between the positions.
  void pool(const float* boards, int positions, float* to, int stride) const {
    const int squares = board_.squares();
    sum_boards(boards, positions, squares, channels_, kPoolingScale / float(squares), to, stride);
  }

  // Returns the rows as boards of floats, whose planes are filled up to whole vectors.
  const float* planes(const uint8_t* rows, int positions, Workspace& s) const {
    const int size = board_.squares() * planes_;
    s.planes.resize(size_t(positions * size));
    for (int p = 0; p < positions; ++p) {
      read_planes(shape_, rows + p * shape_.row_bytes(), s.planes.data() + p * size, planes_,
                  s.stem.codes);
    }
    return s.planes.data();
  }

 private:
  struct PreparedBlock {
    Convolution<Tiles> first, second;
    Floats first_bias, second_bias;
    Layer pooling;
  };

  GameShape shape_;
  Tiles board_;
  int channels_, planes_;
  bool looks_up_;
  LookupStem lookup_;
  Convolution<Tiles> stem_;
  Floats stem_bias_;
  std::vector<PreparedBlock> blocks_;
};

}  // namespace volley::net

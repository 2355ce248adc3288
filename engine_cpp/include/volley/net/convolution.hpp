// One layer of the net, with a 3 x 3 or a 1 x 1 kernel, on a group of boards that are
// [position][square][channel]. A Convolution owns its prepared weights and never changes, so
// threads can share it. Each thread brings its own Scratch.
#pragma once

#include "volley/net/weights.hpp"
#include "volley/net/winograd.hpp"

namespace volley::net {

// Says what to do with a convolution: result = relu(convolution + bias + skip).
struct Epilogue {
  const float* bias;  // Its shape is [position][out].
  const float* skip;  // It may be null, or the same array as `result`.
  float* result;
  // In a backward pass, these activations take the relu's place: a gradient passes where they are
  // positive.
  const float* gate = nullptr;

  // Returns the epilogue of one position, whose boards have `size` numbers.
  Epilogue of(int position, int out, int size) const {
    const auto shifted = [&](auto* array) { return array ? array + position * size : array; };
    return {bias + position * out, shifted(skip), shifted(result), shifted(gate)};
  }

  // Finishes the vector that lies `at` in the board, and begins with that channel.
  void put(int at, int channel, Vec v) const {
    v += load(bias + channel);
    if (skip) v += load(skip + at);
    store(result + at, gate ? (load(gate + at) > 0 ? v : Vec{}) : relu(v));
  }
};

struct Scratch {
  Floats inputs, products, zeros;
  Aligned<int16_t> rounded;
};

// Returns the distance between the points of a group's transformed boards. The extra cache line
// keeps them from landing in the same cache sets.
template <class Tiles>
std::ptrdiff_t point_step(Tiles board, int channels) {
  return board.tiles() * board.group() * channels + 32;
}

template <class Tiles>
class Convolution {
  using W = Winograd<Tiles>;

 public:
  Convolution() = default;
  // The layer's inputs must fill whole vectors.
  Convolution(const Layer& layer, Precision precision)
      : in_(layer.in), out_(layer.out), spatial_(layer.spatial), precision_(precision) {
    floats_ = spatial_ ? W::transform_kernel(layer.weights.data(), in_, out_) : layer.weights;
    if (precision == Precision::kFloat) return;
    for (int point = 0; spatial_ && point < Tiles::kPoints; ++point) {
      float* matrix = floats_.data() + point * in_ * out_;
      const float gain = W::gain(point);  // The inputs are divided by it.
      for (int at = 0; at < in_ * out_; at += kLanes) store(matrix + at, load(matrix + at) * gain);
    }
    integers_ = Int16Matrices(floats_.data(), spatial_ ? Tiles::kPoints : 1, in_, out_);
    floats_ = {};
  }

  // In 16 bits, each board is scaled by its own largest number. So no calibration is needed, and a
  // position's result does not depend on the others in its batch.
  void apply(Tiles board, const float* boards, int positions, const Epilogue& epilogue,
             Scratch& s) const {
    spatial_ ? apply_3x3(board, boards, positions, epilogue, s)
             : apply_1x1(board.squares(), boards, positions, epilogue, s);
  }

 private:
  void apply_3x3(Tiles board, const float* boards, int positions, const Epilogue& epilogue,
                 Scratch& s) const {
    const int tiles = board.tiles(), size = board.squares() * in_, out = out_;
    const std::ptrdiff_t in_step = point_step(board, in_), step = point_step(board, out);
    const bool rounds = precision_ == Precision::kInt16;
    s.zeros.resize(size_t(in_));
    s.products.resize(size_t(Tiles::kPoints * step));
    const size_t room = size_t(Tiles::kPoints * in_step);
    rounds ? s.rounded.resize(room) : s.inputs.resize(room);

    float units[kMaxGroup];
    for (int p = 0; p < positions; ++p, boards += size) {
      units[p] = rounds ? max_magnitude(boards, size) / kMaxInt16 : 1;
      const auto transform = [&](auto* to) {
        W::transform_input(board, boards, s.zeros.data(), 1 / units[p], to + p * tiles * in_, in_,
                           in_step);
      };
      rounds ? transform(s.rounded.data()) : transform(s.inputs.data());
    }
    for (int point = 0; point < Tiles::kPoints; ++point) {
      float* to = s.products.data() + point * step;
      rounds ? integers_.multiply(s.rounded.data() + point * in_step, point, to, positions * tiles)
             : multiply<false>({s.inputs.data() + point * in_step, in_, 1},
                               floats_.data() + point * in_ * out, to, positions * tiles, in_, out);
    }
    for (int p = 0; p < positions; ++p) {
      const Epilogue own = epilogue.of(p, out, board.squares() * out);
      const float unit = units[p];
      W::transform_output(
          board, s.products.data() + p * tiles * out, out, step,
          [=](int square, int c, Vec v) { own.put(square * out + c, c, v * unit); });
    }
  }

  // Takes about 64 squares at a time, which stay in the fastest cache.
  void apply_1x1(int squares, const float* boards, int positions, const Epilogue& epilogue,
                 Scratch& s) const {
    const int together = std::max(1, 64 / squares), size = squares * in_, out = out_;
    s.products.resize(size_t(together * squares * out));
    s.rounded.resize(size_t(together * size));
    for (int first = 0; first < positions; first += together, boards += together * size) {
      const int count = std::min(together, positions - first);
      float units[kMaxGroup];
      if (precision_ == Precision::kFloat) {
        std::fill_n(units, count, 1.0f);
        multiply<false>({boards, in_, 1}, floats_.data(), s.products.data(), count * squares, in_,
                        out);
      } else {
        int16_t* rounded = s.rounded.data();
        for (int p = 0; p < count; ++p) {
          units[p] = max_magnitude(boards + p * size, size) / kMaxInt16;
          const float scale = 1 / units[p];
          for (int at = p * size; at < (p + 1) * size; at += kLanes) {
            store(rounded + at, load(boards + at) * scale);
          }
        }
        integers_.multiply(rounded, 0, s.products.data(), count * squares);
      }
      for (int p = 0; p < count; ++p) {
        const Epilogue own = epilogue.of(first + p, out, squares * out);
        const float *products = s.products.data() + p * squares * out, unit = units[p];
        for (int c = 0; c < out; c += kLanes) {
          for (int at = c; at < squares * out; at += out)
            own.put(at, c, load(products + at) * unit);
        }
      }
    }
  }

  int in_ = 0, out_ = 0;
  bool spatial_ = false;
  Precision precision_ = Precision::kFloat;
  Floats floats_;
  Int16Matrices integers_;
};

}  // namespace volley::net

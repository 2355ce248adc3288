// A net's layer, relu(convolution + bias + skip), forwards and backwards.
#pragma once

#include "volley/net/winograd.hpp"

namespace volley::net {

struct Shape {
  int positions, in, out;  // `in` is a multiple of 8, and `out` of 16
};

template <int N>
class Convolution {
  using Engine = Winograd<N>;
  static constexpr int kSquares = N * N;

 public:
  // `kernel` is transformed. `bias` is [position][out], and `skip` may be null or `result`.
  void forward(const float* boards, const float* kernel, const float* bias, const float* skip,
               float* result, Shape shape) {
    each_group(shape, [&](size_t first, int positions) {
      const size_t out = size_t(shape.out);
      engine_.convolve(boards + first * kSquares * size_t(shape.in), kernel, positions, shape.in,
                       shape.out, [=](int p, int square, int c, Vec v) {
                         const size_t position = first + size_t(p);
                         const size_t at = (position * kSquares + size_t(square)) * out + size_t(c);
                         v += load(bias + position * out + c);
                         store(result + at, relu(skip ? v + load(skip + at) : v));
                       });
    });
  }

  // Takes the gradient of `result`, and writes the gradients of the skip, the bias, the plain
  // kernel and, unless it is null, the boards.
  void backward(const float* boards, const float* kernel, const float* result, const float* slopes,
                float* skip_slopes, float* bias_slopes, float* kernel_slopes, float* board_slopes,
                Shape shape) {
    const int in = shape.in, out = shape.out;
    const Floats reversed = board_slopes ? reverse(kernel, in, out) : Floats();
    Floats gradient(size_t(Engine::kPoints * in * out));
    each_group(shape, [&](size_t first, int positions) {
      for (size_t p = first; p < first + size_t(positions); ++p) {
        for (int c = 0; c < out; c += kLanes) {
          Vec total{};
          for (size_t square = 0; square < kSquares; ++square) {
            const size_t at = (p * kSquares + square) * size_t(out) + size_t(c);
            const Vec slope = load(result + at) > 0 ? load(slopes + at) : Vec{};
            store(skip_slopes + at, slope);
            total += slope;
          }
          store(bias_slopes + p * size_t(out) + c, total);
        }
      }
      const float* inner = skip_slopes + first * kSquares * size_t(out);
      const size_t offset = first * kSquares * size_t(in);
      engine_.add_gradient(boards + offset, inner, gradient.data(), positions, in, out);
      if (!board_slopes) return;
      engine_.convolve(inner, reversed.data(), positions, out, in, [=](int p, int s, int c, Vec v) {
        store(board_slopes + offset + (p * kSquares + s) * in + c, v);
      });
    });
    Engine::kernel_gradient(gradient.data(), kernel_slopes, in, out);
  }

 private:
  template <class F>
  static void each_group(Shape shape, F visit) {
    for (int first = 0; first < shape.positions; first += Engine::kGroup) {
      visit(size_t(first), std::min(Engine::kGroup, shape.positions - first));
    }
  }

  // The transformed kernel that carries gradients backwards: turned round, with in and out swapped.
  static Floats reverse(const float* kernel, int in, int out) {
    Floats turned(size_t(9 * in * out));
    for (int tap = 0; tap < 9; ++tap) {
      for (int i = 0; i < in; ++i) {
        for (int o = 0; o < out; ++o) {
          turned.data()[((8 - tap) * out + o) * in + i] = kernel[(tap * in + i) * out + o];
        }
      }
    }
    return Engine::transform_kernel(turned.data(), out, in);
  }

  Engine engine_;
};

}  // namespace volley::net

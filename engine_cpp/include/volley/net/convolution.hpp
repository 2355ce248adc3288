// A net's layer, relu(convolution + bias + skip), forwards and backwards. Kernels are 3 x 3
// (Convolution) or 1 x 1 (Pointwise). Boards are [position][square][channel].
#pragma once

#include "volley/net/winograd.hpp"

namespace volley::net {

struct Shape {
  int positions, in, out;  // `in` is a multiple of 8, and `out` of 16
};

struct Forward {
  const float *boards, *kernel;
  const float* bias;  // [position][out]
  const float* skip;  // may be null, or the same as `result`
  float* result;
};

// What the forward pass used and made, the gradient of its result, and the gradients to write.
struct Backward {
  const float *boards, *kernel, *result, *slopes;
  float *of_skip, *of_bias, *of_kernel;
  float* of_boards;  // may be null
};

// Takes one position's gradient back through the relu, which gives those of its skip and bias.
template <int N>
void through_relu(const Backward& b, std::ptrdiff_t position, int out) {
  float* total = b.of_bias + position * out;
  std::fill_n(total, out, 0.0f);
  for (std::ptrdiff_t at = position * N * N * out, square = 0; square < N * N; ++square) {
    for (int c = 0; c < out; c += kLanes, at += kLanes) {
      const Vec given = load(b.slopes + at), slope = load(b.result + at) > 0 ? given : Vec{};
      store(b.of_skip + at, slope);
      store(total + c, load(total + c) + slope);
    }
  }
}

// The kernel that carries gradients backwards: its taps reversed, and in and out swapped.
inline Floats reversed(const float* kernel, int taps, int in, int out) {
  Floats turned(size_t(taps * in * out));
  for (int tap = 0; tap < taps; ++tap) {
    for (int i = 0; i < in; ++i) {
      for (int o = 0; o < out; ++o) {
        turned.data()[((taps - 1 - tap) * out + o) * in + i] = kernel[(tap * in + i) * out + o];
      }
    }
  }
  return turned;
}

template <int N>
struct Pointwise {
  static constexpr int kSquares = N * N;

  static void forward(const Forward& f, Shape shape) {
    const int in = shape.in, out = shape.out, size = kSquares * out;
    for (std::ptrdiff_t p = 0; p < shape.positions; ++p) {
      float* result = f.result + p * size;
      for (int at = 0; at < size;) {
        for (int c = 0; c < out; c += kLanes, at += kLanes) {
          const Vec bias = load(f.bias + p * out + c);
          store(result + at, f.skip ? bias + load(f.skip + p * size + at) : bias);
        }
      }
      multiply<true>({f.boards + p * kSquares * in, in, 1}, f.kernel, result, kSquares, in, out);
      for (int at = 0; at < size; at += kLanes) store(result + at, relu(load(result + at)));
    }
  }

  static void backward(const Backward& b, Shape shape) {
    const int in = shape.in, out = shape.out;
    const Floats turned = reversed(b.kernel, 1, in, out);
    std::fill_n(b.of_kernel, in * out, 0.0f);
    for (std::ptrdiff_t p = 0; p < shape.positions; ++p) {
      through_relu<N>(b, p, out);
      const float* inner = b.of_skip + p * kSquares * out;
      multiply<true>({b.boards + p * kSquares * in, 1, in}, inner, b.of_kernel, in, kSquares, out);
      if (!b.of_boards) continue;
      multiply<false>({inner, out, 1}, turned.data(), b.of_boards + p * kSquares * in, kSquares,
                      out, in);
    }
  }
};

template <int N>
class Convolution {
  using Engine = Winograd<N>;
  static constexpr int kSquares = N * N;

 public:
  // The kernel is already transformed, since inference uses one for many batches.
  void forward(const Forward& f, Shape shape) {
    const int out = shape.out;
    each_group(shape, [&](std::ptrdiff_t first, int positions) {
      engine_.convolve(f.boards + first * kSquares * shape.in, f.kernel, positions, shape.in, out,
                       [=](int p, int square, int c, Vec v) {
                         const std::ptrdiff_t at = ((first + p) * kSquares + square) * out + c;
                         v += load(f.bias + (first + p) * out + c);
                         store(f.result + at, relu(f.skip ? v + load(f.skip + at) : v));
                       });
    });
  }

  // The kernel and its gradient are plain.
  void backward(const Backward& b, Shape shape) {
    const int in = shape.in, out = shape.out;
    const Floats turned = Engine::transform_kernel(reversed(b.kernel, 9, in, out).data(), out, in);
    Floats gradient(size_t(Engine::kPoints * in * out));
    each_group(shape, [&](std::ptrdiff_t first, int positions) {
      for (int p = 0; p < positions; ++p) through_relu<N>(b, first + p, out);
      const float* inner = b.of_skip + first * kSquares * out;
      const std::ptrdiff_t offset = first * kSquares * in;
      engine_.add_gradient(b.boards + offset, inner, gradient.data(), positions, in, out);
      if (!b.of_boards) return;
      engine_.convolve(inner, turned.data(), positions, out, in, [=](int p, int s, int c, Vec v) {
        store(b.of_boards + offset + (p * kSquares + s) * in + c, v);
      });
    });
    Engine::kernel_gradient(gradient.data(), b.of_kernel, in, out);
  }

 private:
  template <class F>
  static void each_group(Shape shape, F visit) {
    for (int first = 0; first < shape.positions; first += Engine::kGroup) {
      visit(first, std::min(Engine::kGroup, shape.positions - first));
    }
  }

  Engine engine_;
};

}  // namespace volley::net

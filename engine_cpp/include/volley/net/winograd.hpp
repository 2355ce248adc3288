// Winograd's transforms of small boards, on the tiles of tiling.hpp. Between them, a 3 x 3
// convolution is one matrix product for each of a tile's points. An 8 x 8 board then takes 144
// multiplications for each pair of channels, and the direct method 576.
//
// A board is [square][channel], and a kernel [3][3][in][out]. A transformed board is
// [point][tile][channel], with `step` between its points, so that several boards share a product.
#pragma once

#include <cstdint>

#include "volley/net/cook_toom.hpp"
#include "volley/net/int16.hpp"
#include "volley/net/tiling.hpp"

namespace volley::net {

template <class Tiles>
class Winograd {
  using Y = Axis<Tiles::kRows>;
  using X = Axis<Tiles::kColumns>;

 public:
  // A point's transformed input is at most this many times the board's largest number.
  static constexpr float gain(int point) {
    return Y::kMatrix.gain[point / X::T] * X::kMatrix.gain[point % X::T];
  }

  // Transforms a kernel from [3][3][in][out] to [point][in][out].
  static Floats transform_kernel(const float* kernel, int in, int out) {
    Floats result(size_t(Tiles::kPoints * in * out));
    transform_taps<typename Y::Kernel, typename X::Kernel>(kernel, result.data(), in * out);
    return result;
  }

  // Takes a kernel's gradient back from [point][in][out] to [3][3][in][out].
  static void kernel_gradient(const float* transformed, float* kernel, int in, int out) {
    transform_taps<Transposed<typename Y::Kernel>, Transposed<typename X::Kernel>>(
        transformed, kernel, in * out);
  }

  // Transforms one board, to floats or to 16 bits. The latter are multiplied by `scale`, and
  // divided by their point's gain. `zeros` has one for each channel.
  template <class T>
  __attribute__((flatten, noinline)) static void transform_input(Tiles board, const float* from,
                                                                 const float* zeros, float scale,
                                                                 T* to, int channels,
                                                                 std::ptrdiff_t step) {
    constexpr bool kRounds = !std::is_same<T, float>::value;
    float scales[Tiles::kPoints];
    if (kRounds) unrolled<Tiles::kPoints>([&](int p) { scales[p] = scale * (1 / gain(p)); });
    const auto put = [&](int at, int point, Vec v) {
      store(to + point * step + at, kRounds ? v * scales[point] : v);
    };
    if constexpr (Tiles::kFixedSize > 0) {
      transform_quarters(from, channels, put);
    } else {
      transform_tiles(board, from, zeros, channels, put);
    }
  }

  // Transforms one board's products back, and calls `put(square, channel, values)` with each vector
  // of the convolution.
  template <class Put>
  __attribute__((flatten, noinline)) static void transform_output(Tiles board, const float* from,
                                                                  int channels, std::ptrdiff_t step,
                                                                  Put put) {
    for (int tile = 0; tile < board.tiles(); ++tile, from += channels) {
      const int top = board.top(tile), left = board.left(tile);
      for (int c = 0; c < channels; c += kLanes) {
        combine_2d<typename Y::Output, typename X::Output>(
            [&](int y, int x) { return load(from + (y * X::T + x) * step + c); },
            [&](int y, int x, Vec v) {
              if (board.overhangs(top + y, left + x)) return;
              put((top + y) * board.columns() + left + x, c, v);
            });
      }
    }
  }

  // Takes the gradient of one board's convolution back to that of its products.
  __attribute__((flatten, noinline)) static void output_gradient(Tiles board, const float* from,
                                                                 float* to, int channels,
                                                                 std::ptrdiff_t step) {
    for (int tile = 0; tile < board.tiles(); ++tile, to += channels) {
      const int top = board.top(tile), left = board.left(tile);
      for (int c = 0; c < channels; c += kLanes) {
        combine_2d<Transposed<typename Y::Output>, Transposed<typename X::Output>>(
            [&](int y, int x) {
              if (board.overhangs(top + y, left + x)) return Vec{};
              return load(from + ((top + y) * board.columns() + left + x) * channels + c);
            },
            [&](int y, int x, Vec v) { store(to + (y * X::T + x) * step + c, v); });
      }
    }
  }

 private:
  template <class Down, class Across>
  __attribute__((flatten, noinline)) static void transform_taps(const float* from, float* to,
                                                                int size) {
    for (int c = 0; c < size; c += kLanes) {
      combine_2d<Down, Across>(
          [&](int y, int x) { return load(from + (y * Across::kInputs + x) * size + c); },
          [&](int y, int x, Vec v) { store(to + (y * Across::kOutputs + x) * size + c, v); });
    }
  }

  // Transforms each tile with the squares around it, which are zeros beyond the board.
  template <class Put>
  static void transform_tiles(Tiles board, const float* from, const float* zeros, int channels,
                              Put put) {
    for (int tile = 0; tile < board.tiles(); ++tile) {
      const float* squares[Y::T][X::T];
      const int top = board.top(tile) - 1, left = board.left(tile) - 1;
      for (int y = top; y < top + Y::T; ++y) {
        for (int x = left; x < left + X::T; ++x) {
          const bool outside = y < 0 || x < 0 || board.overhangs(y, x);
          squares[y - top][x - left] =
              outside ? zeros : from + (y * board.columns() + x) * channels;
        }
      }
      for (int c = 0; c < channels; c += kLanes) {
        combine_2d<typename Y::Input, typename X::Input>(
            [&](int y, int x) { return load(squares[y][x] + c); },
            [&](int y, int x, Vec v) { put(tile * channels + c, y * X::T + x, v); });
      }
    }
  }

  // Does the same for Quarters with less work, since it knows where the zeros are.
  template <class Put>
  static void transform_quarters(const float* from, int channels, Put put) {
    constexpr int N = Tiles::kFixedSize, kSide = X::T;
    for (int c = 0; c < channels; c += kLanes) {
      Vec half[2][kSide][N];
      for (int x = 0; x < N; ++x) {
        transform_line([&](int y) { return load(from + (y * N + x) * channels + c); },
                       [&](int tile, int y, Vec v) { half[tile][y][x] = v; });
      }
      for (int down = 0; down < 2; ++down) {
        for (int y = 0; y < kSide; ++y) {
          transform_line([&](int x) { return half[down][y][x]; },
                         [&](int across, int x, Vec v) {
                           put((2 * down + across) * channels + c, y * kSide + x, v);
                         });
        }
      }
    }
  }

  // Transforms a line of squares for both its tiles, leaving out the zeros beyond each end.
  template <class Get, class Put>
  static void transform_line(Get get, Put put) {
    constexpr int T = X::T;
    combine<T, T - 1>([](int i, int j) { return X::kMatrix.bt[i][j + 1]; }, get,
                      [&](int i, Vec v) { put(0, i, v); });
    combine<T, T - 1>(
        typename X::Input{}, [&](int j) { return get(Tiles::kColumns - 1 + j); },
        [&](int i, Vec v) { put(1, i, v); });
  }
};

}  // namespace volley::net

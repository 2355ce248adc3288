// Tests the trunk's kernels against plain loops in doubles. Python tests them against torch, but
// this also runs under sanitizers, and in an emulator of a processor that is not at hand.
#include <numeric>
#include <random>

#include "check.hpp"
#include "volley/net/trunk_training.hpp"

using namespace volley;
using namespace volley::net;

namespace {

using Board = std::vector<double>;
using Tiles = Tiling<3, 4>;
// The tiles overhang this board, and its planes and channels fill no whole number of wide vectors.
constexpr int kRows = 5, kColumns = 7, kSquares = 35, kPlanes = 24, kWidth = 48, kScores = 3;
constexpr int kPositions = 7, kFeatures = kPlanes + kWidth;

Floats random_floats(int size, float scale) {
  static std::mt19937 bits(0);
  Floats floats{size_t(size)};
  for (int i = 0; i < size; ++i) floats.data()[i] = scale * (float(bits() % 2001) / 1000 - 1);
  return floats;
}

Layer random_layer(int in, bool spatial) {
  const int fan_in = (spatial ? 9 : 1) * in;
  return {random_floats(fan_in * kWidth, 2 / std::sqrt(float(fan_in))), random_floats(kWidth, 0.1f),
          in, kWidth, spatial};
}

// Returns relu(convolution + bias + added).
Board convolve(const Layer& layer, const Board& from, Board added) {
  for (int square = 0; square < kSquares; ++square) {
    for (int tap = 0; tap < layer.taps(); ++tap) {
      const int y = square / kColumns + (layer.spatial ? tap / 3 - 1 : 0);
      const int x = square % kColumns + (layer.spatial ? tap % 3 - 1 : 0);
      if (y < 0 || x < 0 || y >= kRows || x >= kColumns) continue;
      const double* in = &from[size_t((y * kColumns + x) * layer.in)];
      const float* weight = layer.weights.data() + tap * layer.in * kWidth;
      double* out = &added[size_t(square * kWidth)];
      for (int i = 0; i < layer.in; ++i) {
        for (int o = 0; o < kWidth; ++o) out[o] += in[i] * *weight++;
      }
    }
  }
  for (size_t at = 0; at < added.size(); ++at) {
    added[at] = std::max(0.0, added[at] + layer.bias.data()[at % kWidth]);
  }
  return added;
}

struct Problem {
  GameShape shape{kPlanes, kRows, kColumns};
  TrunkWeights weights{
      random_layer(kPlanes, true),
      {{random_layer(kWidth, true), random_layer(kWidth, false), random_layer(kWidth, false)}}};
  Floats head = random_floats(kScores * kWidth, 1);
  Floats bytes = random_floats(kPositions * shape.row_bytes() / 4, 1);
  const uint8_t* rows = reinterpret_cast<const uint8_t*>(bytes.data());

  // Returns every position's scores, [position][score][square].
  Board scores() const {
    Board all;
    for (const uint8_t* row = rows; row < rows + kPositions * shape.row_bytes();) {
      Board planes(kSquares * kPlanes), shift(kSquares * kWidth);
      for (size_t plane = 0; plane < kPlanes; ++plane, row += shape.plane_bytes()) {
        for (size_t s = 0; s < kSquares; ++s) planes[s * kPlanes + plane] = row[s / 8] >> s % 8 & 1;
      }
      const Block& block = weights.blocks[0];
      const Board trunk = convolve(weights.stem, planes, shift);
      for (size_t at = 0; at < trunk.size(); ++at) {
        const float* pooling = block.pooling.weights.data() + at % kWidth * kWidth;
        for (size_t o = 0; o < kWidth; ++o) shift[o] += trunk[at] * 4 / kSquares * pooling[o];
      }
      for (size_t at = kWidth; at < shift.size(); ++at) shift[at] = shift[at - kWidth];
      const Board last = convolve(block.second, convolve(block.first, trunk, shift), trunk);
      for (int at = 0; at < kSquares * kScores; ++at) {
        const float* weight = head.data() + at / kSquares * kWidth;
        const auto square = last.begin() + at % kSquares * kWidth;
        all.push_back(std::inner_product(square, square + kWidth, weight, 0.0));
      }
    }
    return all;
  }
};

double half_squares(const Board& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 2;
}

void check_trunk(Precision precision, double tolerance) {
  Problem p;
  const TrunkTraining<Tiles> training(p.weights, p.head, kScores, p.shape, precision);
  TrunkTraining<Tiles>::Workspace workspace;
  Floats activations(3 * kPositions * kSquares * kWidth), scores(kPositions * kSquares * kScores);
  Floats pooled(kPositions * kFeatures);
  const Floats zeros = pooled;
  training.forward(p.rows, kPositions, activations.data(), {scores.data(), pooled.data()},
                   workspace);
  Board errors = p.scores();
  const double loss = half_squares(errors);
  for (size_t at = 0; at < errors.size(); ++at) errors[at] -= scores.data()[at];
  CHECK(half_squares(errors) < tolerance * tolerance * loss);

  // A small step along a gradient raises the loss by the step times the gradient's squared length.
  const TrunkGradients grads = training.backward(p.rows, kPositions, activations.data(),
                                                 {scores.data(), zeros.data()}, workspace);
  const auto check_slope = [&](Layer& layer, const Layer& grad) {
    const Floats saved = layer.weights;
    const int size = layer.taps() * layer.in * layer.out;
    const float squared = dot(grad.weights.data(), grad.weights.data(), size);
    const float step = 1e-3f * float(loss) / squared;
    for (int i = 0; i < size; ++i) layer.weights.data()[i] += step * grad.weights.data()[i];
    CHECK(std::abs((half_squares(p.scores()) - loss) / (step * squared) - 1) < 0.02);
    layer.weights = saved;
  };
  check_slope(p.weights.stem, grads.stem);
  check_slope(p.weights.blocks[0].first, grads.blocks[0].first);
  check_slope(p.weights.blocks[0].second, grads.blocks[0].second);
  check_slope(p.weights.blocks[0].pooling, grads.blocks[0].pooling);
}

}  // namespace

TEST(the_trunk_and_its_gradients_are_right_in_floats) { check_trunk(Precision::kFloat, 1e-5); }

TEST(the_trunk_and_its_gradients_are_right_in_16_bits) { check_trunk(Precision::kInt16, 5e-3); }

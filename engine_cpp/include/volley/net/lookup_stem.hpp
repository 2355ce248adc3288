// The net's first convolution for planes of bits, with no multiplications. For each eight planes, a
// table holds the sum of their weights for all 256 codes (see input_planes.hpp) in 16 bits, so a
// square adds up one entry for each tap. Real positions use few of the codes, which stay in the
// cache. A LookupStem owns its tables and never changes.
#pragma once

#include "volley/net/input_planes.hpp"
#include "volley/net/int16.hpp"
#include "volley/net/weights.hpp"

namespace volley::net {

class LookupStem {
  static constexpr int kShortLanes = kIntLanes > 4 ? 16 : 8;
  typedef int16_t Shorts __attribute__((vector_size(2 * kShortLanes), may_alias));
  // Each chunk of this many channels has its own table, so that a tap's entry is one cache line.
  static constexpr int kChunk = 32, kEntry = 9 * kChunk;

 public:
  struct Scratch {
    Aligned<uint8_t> codes;
    Aligned<const int16_t*> entries;
    Aligned<int16_t> sums;
  };

  LookupStem() = default;
  // The layer must be spatial.
  LookupStem(const Layer& layer, const GameShape& shape)
      : shape_(shape),
        out_(layer.out),
        groups_(layer.in / 8),
        table_(size_t(table_start(round_up(out_, kChunk)))),
        units_(size_t(out_)),
        bias_(layer.bias) {
    for (int c = 0; c < out_; c += kLanes) round_single_planes(layer, c);
    constexpr int vectors = kEntry / kShortLanes;
    for (int index = 0; index < round_up(out_, kChunk) / kChunk * groups_ * 256; ++index) {
      const int code = index % 256, lowest = code & -code;
      const auto entry = [&](int other) {
        return reinterpret_cast<Shorts*>(table_.data()) + (index - code + other) * vectors;
      };
      if (code == lowest) continue;
      Shorts *to = entry(code), *a = entry(lowest), *b = entry(code - lowest);
      for (int v = 0; v < vectors; ++v) to[v] = a[v] + b[v];
    }
  }

  // Writes relu(convolution + bias) of one row, as [square][channel].
  void apply(const uint8_t* row, float* board, Scratch& s) const {
    find_entries(row, s);
    s.sums.resize(size_t(shape_.squares() * out_));
    int c = 0;
    for (; c + kChunk <= out_; c += kChunk) add_entries<kChunk / kShortLanes>(c, s);
    if (c < out_) add_entries<kChunk / 2 / kShortLanes>(c, s);
    for (c = 0; c < out_; c += kLanes) {
      const Vec unit = load(units_.data() + c), bias = load(bias_.data() + c);
      const int16_t* sums = s.sums.data();
      for (int at = c, end = shape_.squares() * out_; at < end; at += out_) {
        store(board + at, relu(load(sums + at) * unit + bias));
      }
    }
  }

 private:
  int table_start(int channel) const {
    return channel / kChunk * groups_ * 256 * kEntry + channel % kChunk;
  }

  // Fills in the codes that have one bit. Neither the positive nor the negative weights of a
  // channel add up to more than 16 bits hold.
  void round_single_planes(const Layer& layer, int channel) {
    const int weights = 9 * layer.in;
    const auto weight = [&](int at) { return load(layer.weights.data() + at * out_ + channel); };
    Vec total{}, magnitudes = Vec{} + 1e-25f;
    for (int at = 0; at < weights; ++at) total += weight(at), magnitudes += magnitude(weight(at));
    const Vec unit = (magnitudes + magnitude(total)) / (2 * kMaxInt16 - float(weights));
    store(units_.data() + channel, unit);
    for (int at = 0; at < weights; ++at) {
      const int tap = at / layer.in, plane = at % layer.in;
      const int index = plane / 8 * 256 + (1 << plane % 8);
      store(table_.data() + table_start(channel) + index * kEntry + tap * kChunk,
            weight(at) / unit);
    }
  }

  // Points to each square's entries in the first chunk, as [group][row][column] with a border of
  // one square. The border points to code 0, whose entries are zeros.
  void find_entries(const uint8_t* row, Scratch& s) const {
    const int rows = shape_.rows, columns = shape_.columns, padded = (rows + 2) * (columns + 2);
    s.codes.resize(size_t(shape_.row_bytes()));
    s.entries.resize(size_t(groups_ * padded));
    std::fill_n(s.entries.data(), groups_ * padded, table_.data());
    read_codes(shape_, row, s.codes.data());
    for (int group = 0; group < groups_; ++group) {
      const uint8_t* code = s.codes.data() + 8 * group * shape_.plane_bytes();
      const int16_t* table = table_.data() + group * 256 * kEntry;
      const int16_t** entry = s.entries.data() + group * padded + columns + 3;
      for (int y = 0; y < rows; ++y, entry += 2) {
        for (int x = 0; x < columns; ++x) *entry++ = table + *code++ * kEntry;
      }
    }
  }

  // Adds up `Vectors` vectors of channels for every square.
  template <int Vectors>
  __attribute__((flatten, noinline)) void add_entries(int channel, Scratch& s) const {
    const std::ptrdiff_t across = shape_.columns + 2, padded = (shape_.rows + 2) * across;
    const std::ptrdiff_t out = out_, rows = shape_.rows, end = groups_ * padded;
    const std::ptrdiff_t start = table_start(channel);
    const int16_t* const* corner = s.entries.data();
    int16_t* to = s.sums.data() + channel;
    for (int y = 0; y < rows; ++y, corner += 2) {
      for (int x = 2; x < across; ++x, ++corner, to += out) {
        Shorts sums[Vectors];
        unrolled<Vectors>([&](int v) { sums[v] = Shorts{}; });
        for (auto entry = corner; entry < corner + end; entry += padded) {
          unrolled<9>([&](int tap) {
            const auto* from =
                reinterpret_cast<const Shorts*>(entry[tap / 3 * across + tap % 3] + start);
            unrolled<Vectors>([&](int v) { sums[v] += from[tap * kChunk / kShortLanes + v]; });
          });
        }
        unrolled<Vectors>([&](int v) { reinterpret_cast<Shorts*>(to)[v] = sums[v]; });
      }
    }
  }

  GameShape shape_;
  int out_ = 0, groups_ = 0;
  Aligned<int16_t> table_;  // Its shape is [chunk][group][code][tap][channel].
  Floats units_, bias_;
};

}  // namespace volley::net

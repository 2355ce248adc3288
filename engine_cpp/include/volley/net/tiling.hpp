// Cuts a board into the tiles of Winograd's convolution, and chooses the tiles for a board's size.
#pragma once

#include <algorithm>

namespace volley::net {

// A pass takes about this many tiles: enough to reuse each weight, and few enough for the L2 cache.
constexpr int kMaxGroup = 24;

// Tiles have TileRows x TileColumns squares, and the last ones may overhang the board. If N is not
// 0, the board is N x N, and every function here is a constant to the compiler.
template <int TileRows, int TileColumns, int N = 0>
class Tiling {
 public:
  static constexpr int kRows = TileRows, kColumns = TileColumns, kFixedSize = N;
  static constexpr int kPoints = (TileRows + 2) * (TileColumns + 2);

  constexpr explicit Tiling(int rows = N, int columns = N) : rows_(rows), columns_(columns) {}

  constexpr int rows() const { return N ? N : rows_; }
  constexpr int columns() const { return N ? N : columns_; }
  constexpr int squares() const { return rows() * columns(); }
  constexpr int across() const { return (columns() + kColumns - 1) / kColumns; }
  constexpr int tiles() const { return (rows() + kRows - 1) / kRows * across(); }
  // These give the first row and column of a tile.
  constexpr int top(int tile) const { return tile / across() * kRows; }
  constexpr int left(int tile) const { return tile % across() * kColumns; }
  constexpr bool overhangs(int row, int column) const {
    return !N && (row >= rows_ || column >= columns_);
  }

  // A pass takes this many positions.
  constexpr int group() const { return std::max(1, kMaxGroup / tiles()); }
  // A convolution takes this many multiplications for each pair of channels.
  constexpr int cost() const { return tiles() * kPoints; }

 private:
  int rows_, columns_;
};

// Cuts a board of even size into exactly 2 x 2 tiles, so that no work is spent outside it.
template <int N>
using Quarters = Tiling<N / 2, N / 2, N>;

// Returns `use(tiling)` for the cheapest tiling of a board. Each adds seconds to the build, so
// there are few.
template <class F>
auto with_tiling(int rows, int columns, F use) {
  if (rows == columns && rows == 6) return use(Quarters<6>());
  if (rows == columns && rows == 8) return use(Quarters<8>());
  if (rows == columns && rows == 10) return use(Quarters<10>());
  const Tiling<3, 4> small(rows, columns);
  const Tiling<4, 4> medium(rows, columns);
  const Tiling<5, 5> large(rows, columns);
  if (small.cost() <= std::min(medium.cost(), large.cost())) return use(small);
  return medium.cost() <= large.cost() ? use(medium) : use(large);
}

}  // namespace volley::net

// The root of a search against the clock: plain PUCT, which can stop at any moment. Virtual loss
// (see Tree::select) lets it fill a batch from one tree.
#pragma once

#include <tuple>

#include "volley/search/tree.hpp"

namespace volley::puct {

// Finds up to `room` different leaves for the net. It finds none once the root is solved.
template <class Game>
int gather(Tree<Game>& tree, Game& game, const SearchSettings& settings, int* leaves, int room) {
  if (tree.root().waiting()) {
    leaves[0] = tree.await(0);
    return 1;
  }
  // Virtual loss distorts a young tree, so the batch grows with it.
  room = std::min(room, 1 + tree.root().visits / 8);
  int found = 0;
  for (int tries = 0; tries < room && !tree.root().exact; ++tries) {
    const int leaf = tree.descend(game, tree.select(tree.root(), settings), settings);
    if (leaf != Tree<Game>::kNone) leaves[found++] = leaf;
  }
  return found;
}

// The index of the chosen edge: a proven win, else the most visited that is not a proven loss.
template <class Game>
int choice(Tree<Game>& tree) {
  const auto edges = tree.edges(tree.root());
  const auto rank = [&](const auto& edge) {
    return std::make_tuple(tree.verdict(tree.root(), edge), tree.visits(edge), edge.prior);
  };
  const auto best = std::max_element(
      edges.begin(), edges.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  return int(best - edges.begin());
}

}  // namespace volley::puct

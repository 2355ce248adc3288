// Searches one position by PUCT, and reports every whole move that it tried. Like Thinker, it
// alternates `gather` and `absorb`, and leaves the net to its caller.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "volley/search/puct.hpp"

namespace volley {

template <class Game>
class Analyst {
  using Node = typename Tree<Game>::Node;

 public:
  static constexpr int kSize = Game::kSize;
  static constexpr int kWidth = 16;  // the most leaves in a batch

  struct Choice {
    std::vector<int> actions;
    float value;  // for the position's mover
    int visits;
    bool exact;
  };

  // The position must have a legal action.
  Analyst(const SearchSettings& search, const Position<kSize>& position)
      : search_(search), game_(search.endgame_effort) {
    tree_.reset(position);
  }

  int simulations() { return tree_.root().visits; }
  bool solved() { return tree_.root().exact; }
  bool finished() { return solved() || tree_.size() >= kMostNodes; }

  // Writes at most `kWidth` rows, and returns how many. Some simulations need none.
  int gather(uint8_t* rows) {
    waiting_ = puct::gather(tree_, game_, search_, leaves_, kWidth);
    for (int i = 0; i < waiting_; ++i) {
      Game::encode(tree_.node(leaves_[i]).state, rows + i * kRowBytes<Game>);
    }
    return waiting_;
  }

  void absorb(const Reply<kSize>* replies) {
    for (int i = 0; i < waiting_; ++i) tree_.expand(leaves_[i], replies[i]);
  }

  // Proven wins first and proven losses last, and otherwise by visits. A young tree may have none.
  std::vector<Choice> choices() {
    std::vector<Choice> found;
    collect(tree_.root(), {}, found);
    const auto rank = [](const Choice& c) {
      return std::make_tuple(c.exact ? c.value : 0, c.visits, c.value);
    };
    std::stable_sort(found.begin(), found.end(),
                     [&](const Choice& a, const Choice& b) { return rank(a) > rank(b); });
    return found;
  }

 private:
  static constexpr size_t kMostNodes = 1 << 21;

  void collect(const Node& at, const std::vector<int>& before, std::vector<Choice>& found) {
    for (const auto& edge : tree_.edges(at)) {
      if (tree_.visits(edge) == 0) continue;
      // Forced actions have no nodes, so they are played again here.
      std::vector<int> actions = before;
      Position<kSize> state = at.state;
      for (int action = edge.action;; action = lowest(Game::legal(state))) {
        Game::play(state, action);
        actions.push_back(action);
        if (state.mover != at.state.mover || count(Game::legal(state)) != 1) break;
      }
      const Node& child = tree_.node(edge.child);
      if (state.mover == at.state.mover) {
        collect(child, actions, found);
      } else {
        found.push_back({actions, tree_.q(at, edge), child.visits, child.exact});
      }
    }
  }

  SearchSettings search_;
  Game game_;
  Tree<Game> tree_;
  int leaves_[kWidth], waiting_ = 0;
};

}  // namespace volley

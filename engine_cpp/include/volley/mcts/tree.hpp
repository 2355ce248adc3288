// The Monte-Carlo tree search (MCTS) tree of one game, as used by self-play and by every search
// with a fixed number of simulations. A tree owns two arenas, nodes and edges, which keep their
// capacity from move to move and from game to game.
//
// This file holds only the data. A simulation starts with the root action that gumbel.hpp picks,
// and then goes through selection.hpp, expansion.hpp and backup.hpp.
#pragma once

#include <utility>

#include "volley/mcts/edges.hpp"
#include "volley/mcts/game.hpp"

namespace volley {

struct SearchSettings {
  int simulations = 16;
  int candidates = 8;    // Gumbel search samples this many actions at the root.
  float q_scale = 0.5f;  // Q is weighed against the logits by q_scale * (50 + most visits).
  float puct = 1.0f;     // This is PUCT's exploration constant, which applies below the root.
  float fpu = 0.2f;      // An untried action's value is at most this far below its parent's.
  bool reuse_tree = true;
  int endgame_effort = 100;  // A leaf that takes more positions to prove is left to the net.
};

inline void prefetch(const void* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) {
    __builtin_prefetch(static_cast<const char*>(start) + at);
  }
  asm volatile("");  // Without a side effect, g++ deletes the calls to a function that prefetches.
}

template <class Game>
class Tree {
 public:
  using State = typename Game::State;
  static constexpr int kActionBits = 8 * sizeof(typename Game::Action);

  struct Edge {
    float prior;  // This holds the logit until `normalise` is called on the node.
    int child : kActionBits == 8 ? 24 : 32;  // The narrow one limits a tree to 8 million nodes.
    unsigned action : kActionBits;
  };

  // A node's values are for its own mover. A forced action never gets a node.
  struct Node {
    State state;
    int parent = kNone, first_edge = 0, edges = 0;
    int visits = 0;
    int pending = 0;  // This many leaves below it wait for the net, each as a virtual loss.
    float value_sum = 0;
    float estimate = 0;  // This is the net's value, or the true one once the node is proven.
    bool proven = false, normalised = false;

    float value() const { return proven ? estimate : value_sum / float(visits); }
    bool needs_net() const { return visits == 0 && !proven; }
  };

  struct Arena {
    std::vector<Node> nodes;
    std::vector<Edge> edges;
  };

  // Starts a new tree. Its root is searched even where `Game::solve` would know the result.
  void reset(const State& state) {
    arena_.nodes.assign(1, Node{state});
    arena_.edges.clear();
  }

  // Moves the root to `state`, which `action` led to, and reuses that child's subtree if it has
  // one.
  void advance(const State& state, int action, Arena& scratch) {
    int kept = kNone;
    for (const Edge& edge : edges(root())) {
      if (int(edge.action) == action) kept = edge.child;
    }
    if (kept == kNone || node(kept).edges == 0) return reset(state);
    scratch.nodes.assign(1, node(kept));
    scratch.nodes[0].parent = kNone;
    scratch.edges.clear();
    for (size_t i = 0; i < scratch.nodes.size(); ++i) {
      const auto old_edges = edges(scratch.nodes[i]);
      scratch.nodes[i].first_edge = int(scratch.edges.size());
      scratch.edges.insert(scratch.edges.end(), old_edges.begin(), old_edges.end());
      for (size_t e = size_t(scratch.nodes[i].first_edge); e < scratch.edges.size(); ++e) {
        Edge& edge = scratch.edges[e];
        if (edge.child == kNone) continue;
        scratch.nodes.push_back(node(edge.child));
        scratch.nodes.back().parent = int(i);
        edge.child = int(scratch.nodes.size()) - 1;
      }
    }
    arena_ = scratch;
  }

  Node& node(int index) { return arena_.nodes[size_t(index)]; }
  Node& root() { return node(0); }
  EdgeSpan<Edge> edges(const Node& at) {
    return {arena_.edges.data() + at.first_edge, arena_.edges.data() + at.first_edge + at.edges};
  }
  size_t bytes() const {
    return arena_.nodes.capacity() * sizeof(Node) + arena_.edges.capacity() * sizeof(Edge);
  }

  // Returns the new node's index. References to other nodes do not survive the call.
  int add_node(const Node& added) {
    arena_.nodes.push_back(added);
    return int(arena_.nodes.size()) - 1;
  }

  // Gives a node `number` edges, for the caller to fill in.
  EdgeSpan<Edge> add_edges(Node& at, int number) {
    at.first_edge = int(arena_.edges.size());
    at.edges = number;
    arena_.edges.resize(size_t(at.first_edge + number));
    return edges(at);
  }

  // Prefetches what a small tree is about to use: its nodes and edges, and where new ones will go.
  // With hundreds of games in a batch, a tree has left the cache by its next turn.
  void prefetch() const {
    prefetch_items(arena_.nodes, std::min<size_t>(arena_.nodes.size() + 4, 32));
    prefetch_items(arena_.edges, std::min<size_t>(arena_.edges.size() + 48, 384));
  }

  // Converts a value of `at` to one for the mover at `viewer`. The sign flips only with the mover.
  static float value_for(const Node& viewer, const Node& at, float value) {
    return viewer.state.mover == at.state.mover ? value : -value;
  }
  // Returns the action value of a visited edge, for the mover at `parent`.
  float q(const Node& parent, const Edge& edge) {
    return value_for(parent, node(edge.child), node(edge.child).value());
  }
  int visits(const Edge& edge) { return edge.child == kNone ? 0 : node(edge.child).visits; }
  // Returns 1 for a proven win, -1 for a proven loss, and otherwise 0.
  int proven_result(const Node& parent, const Edge& edge) {
    if (edge.child == kNone || !node(edge.child).proven) return 0;
    return (q(parent, edge) > 0) - (q(parent, edge) < 0);
  }

  // Turns a node's logits into priors. Most nodes stay leaves, so this waits until it is needed.
  void normalise(Node& at) {
    if (std::exchange(at.normalised, true)) return;
    float top = -1e30f;
    for (const Edge& edge : edges(at)) top = std::max(top, edge.prior);
    edges(at).softmax(top, 1);
  }

 private:
  template <class T>
  static void prefetch_items(const std::vector<T>& items, size_t count) {
    volley::prefetch(items.data(), std::min(count, items.capacity()) * sizeof(T));
  }

  Arena arena_;
};

}  // namespace volley

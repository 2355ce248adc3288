// Adapts a game that is written in Python to the contract in mcts/game.hpp, so that the trees and
// the batching stay in C++. It calls volley/games/python_game.py once for each action and once for
// each input row, so whoever uses it must hold the GIL.
#pragma once

#include <memory>

#include "python.hpp"
#include "volley/mcts/game.hpp"

namespace volley::bindings {

class PythonGame {
 public:
  using Action = uint16_t;
  // Entry i of a permutation says where element i goes.
  using Permutations = std::vector<std::vector<int>>;
  static constexpr int kMaxLegal = 0, kSubMoves = 1;
  static constexpr bool kHasSolver = false, kSolverEndsGames = false;

  // Views a list of actions as a set.
  struct ActionList {
    const Action *first = nullptr, *last = nullptr;

    explicit operator bool() const { return first != last; }
    friend int count(const ActionList& list) { return int(list.last - list.first); }
    friend int pop(ActionList& list) { return *list.first++; }
  };

  // Holds the user's object with what it has said of itself. One that was loaded from a sample, or
  // transformed, has an input row instead of an object, and cannot be played on.
  struct Snapshot {
    py::object object;
    std::vector<Action> legal;
    std::optional<Outcome> outcome;
    std::vector<Half> row;
  };

  // Copies share their snapshot. States are equal if the same actions led to them, so a search has
  // no transpositions, and a game may repeat a position.
  struct State {
    std::shared_ptr<Snapshot> snapshot;
    uint64_t path = 0;
    int ply = 0;
    uint8_t mover = 0;
    static constexpr uint8_t phase = 0, chosen = 0;

    void pass_turn() { mover ^= 1; }
    uint64_t key() const { return path; }
    bool operator==(const State& state) const { return path == state.path; }
  };

  // `observed` is the shape of an observation, to which two planes are added that say whose turn
  // it is. `inputs` and `actions` permute an observation and the actions, for each symmetry.
  PythonGame(const py::object& adapter, std::array<int, 3> observed, int num_actions, int max_moves,
             Permutations inputs, Permutations actions)
      : start_(adapter.attr("start")),
        step_(adapter.attr("step")),
        observe_(adapter.attr("observe")),
        diagnose_(adapter.attr("diagnose")),
        inputs_(std::move(inputs)),
        actions_(std::move(actions)) {
    shape_ = {observed[0] + 2, observed[1], observed[2], false, num_actions, max_moves};
    shape_.symmetries = int(actions_.size());
    shape_.board_bytes = shape_.row_bytes() + (num_actions + 7) / 8;
  }

  const GameShape& shape() const { return shape_; }

  State start() const {
    State state{std::make_shared<Snapshot>()};
    read(state, start_());
    return state;
  }

  static ActionList legal(const State& state) {
    const std::vector<Action>& actions = state.snapshot->legal;
    return {actions.data(), actions.data() + actions.size()};
  }
  static std::optional<Outcome> outcome(const State& state) { return state.snapshot->outcome; }

  // The user's object is copied only if another state shares it.
  void play(State& state, int action) const {
    const bool shared = state.snapshot.use_count() > 1;
    const py::object answer = step_(state.snapshot->object, action, shared, state.ply);
    if (shared) state.snapshot = std::make_shared<Snapshot>();
    state.path = hash(uint64_t(action) + 1, state.path);
    ++state.ply;
    read(state, answer);
  }

  void encode(const State& state, uint8_t* row) const {
    if (state.snapshot->object) return observe(state, reinterpret_cast<Half*>(row));
    std::memcpy(row, state.snapshot->row.data(), size_t(shape_.row_bytes()));
  }

  // A sample keeps the input row, and then a bit for each legal action.
  void store(const State& state, uint8_t* bytes) const {
    std::memset(bytes, 0, size_t(shape_.board_bytes));
    encode(state, bytes);
    for (int a : state.snapshot->legal) bytes[shape_.row_bytes() + a / 8] |= uint8_t(1 << a % 8);
  }

  State load(const uint8_t* bytes) const {
    const Half* row = reinterpret_cast<const Half*>(bytes);
    Snapshot loaded{{}, {}, {}, {row, row + shape_.planes * shape_.squares()}};
    for (int a = 0; a < shape_.actions; ++a) {
      if (bytes[shape_.row_bytes() + a / 8] >> a % 8 & 1) loaded.legal.push_back(Action(a));
    }
    return {std::make_shared<Snapshot>(std::move(loaded))};
  }

  // Returns a state that is good only for `encode`.
  State transformed(const State& state, int symmetry) const {
    if (symmetry == 0) return state;
    std::vector<Half> row(size_t(shape_.planes * shape_.squares()));
    encode(state, reinterpret_cast<uint8_t*>(row.data()));
    Snapshot image{{}, {}, {}, row};
    const std::vector<int>& targets = inputs_[size_t(symmetry)];
    for (size_t i = 0; i < targets.size(); ++i) image.row[size_t(targets[i])] = row[i];
    return {std::make_shared<Snapshot>(std::move(image))};
  }
  int transformed_action(int action, int symmetry) const {
    return actions_[size_t(symmetry)][size_t(action)];
  }

  static ActionList territory(const State& /*state*/) { return {}; }
  static bool can_follow(const State& /*later*/, const State& /*root*/) { return false; }
  static bool same_move(const State& state, const State& root) { return state == root; }

 private:
  // Reads the adapter's answer: the object, the first player's result or None, and unless the game
  // is over, the mover and the legal actions. At the end, the turn passes.
  void read(State& state, const py::tuple& answer) const {
    Snapshot& snapshot = *state.snapshot;
    snapshot.object = answer[0];
    snapshot.legal.clear();
    bool valid = true;
    try {
      if (answer[1].is_none()) {
        state.mover = answer[2].cast<uint8_t>();
        snapshot.legal = answer[3].cast<std::vector<Action>>();
        valid = state.mover <= 1 && !snapshot.legal.empty();
      } else {
        state.pass_turn();
        const int result = int(answer[1].cast<double>()) * (state.mover == 0 ? 1 : -1);
        snapshot.outcome = Outcome{result, float(result)};
        valid = std::abs(result) <= 1;
      }
    } catch (const py::cast_error&) {
      valid = false;
    }
    for (int action : snapshot.legal) valid &= action < shape_.actions;
    if (!valid || int(snapshot.legal.size()) > shape_.actions) diagnose_(snapshot.object);
  }

  void observe(const State& state, Half* row) const {
    using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;
    const int squares = shape_.squares(), size = (shape_.planes - 2) * squares;
    const Floats values = Floats::ensure(observe_(state.snapshot->object));
    if (!values || values.size() != size) diagnose_(state.snapshot->object);
    std::transform(values.data(), values.data() + size, row, Half::from);
    const auto overflowed = [](Half half) { return (half.bits & 0x7fff) == 0x7c00; };
    if (std::any_of(row, row + size, overflowed)) diagnose_(state.snapshot->object);
    for (int side : {0, 1}) {
      std::fill_n(row + size + side * squares, squares, Half::from(state.mover == side));
    }
  }

  // `diagnose` takes an object that broke the protocol, and always raises an error that says how.
  py::object start_, step_, observe_, diagnose_;
  Permutations inputs_, actions_;
  GameShape shape_;
};

}  // namespace volley::bindings

// Binds self-play and the searches that choose moves. For a C++ game, Python runs once for each
// batch of rows, and never once for each position.
#include <tuple>

#include "engine.hpp"
#include "volley/mcts/player.hpp"
#include "volley/mcts/selfplay.hpp"
#include "volley/mcts/timed_search.hpp"
#include "volley/mcts/uct.hpp"

namespace volley::bindings {
namespace {

// This lists whole moves, best first, each as its actions, its value for the mover, and its visits.
// The flag says whether the first value is proven. A forced move gives an empty list.
using Ranking = std::pair<std::vector<std::tuple<std::vector<int>, float, int>>, bool>;

template <class Game>
Ranking to_ranking(const MoveRanker<Game>& ranker, const std::vector<int>& played) {
  const auto moves = ranker.ranking(played);
  Ranking ranking{{}, !moves.empty() && moves[0].proven};
  for (const auto& move : moves) ranking.first.push_back({move.actions, move.value, move.visits});
  return ranking;
}

// Views an array as the net's outputs for `rows` rows. The view lasts as long as the array does.
const Half* to_outputs(const py::array& outputs, const GameShape& shape, py::ssize_t rows) {
  require(outputs.nbytes() == rows * shape.output_width() * py::ssize_t(sizeof(Half)) &&
              (outputs.flags() & py::array::c_style),
          "the outputs do not match the rows");
  return static_cast<const Half*>(outputs.data());
}

py::object first_rows(const Bytes& rows, const GameShape& shape, int count) {
  return typed_rows(rows[py::slice(0, count, 1)], shape);
}

// Makes Python alternate properly: one `gather`, then one `absorb` for exactly those rows.
template <class Search>
struct Checked : Search {
  using Search::Search;
  int outstanding = 0;
  py::object outputs;  // This keeps the last outputs alive, since the next `gather` may read them.
};

template <class Game, class Search>
py::class_<Search> bind_batched_search(const char* name) {
  py::class_<Search> search(class_of<Game>(), name);
  search.def("gather", [](Search& self) {
    require(self.outstanding == 0, "the last rows have had no outputs");
    Bytes rows({self.max_rows(), self.game().shape().row_bytes()});
    uint8_t* data = rows.mutable_data();
    self.outstanding = run<Game>([&] { return self.gather(data); });
    return first_rows(rows, self.game().shape(), self.outstanding);
  });
  return search.def("absorb", [](Search& self, const py::array& outputs) {
    const Half* data = to_outputs(outputs, self.game().shape(), self.outstanding);
    self.outputs = outputs;
    run<Game>([&] { self.absorb(data); });
    self.outstanding = 0;
  });
}

// Returns the bytes, and empties the vector.
py::bytes take(std::vector<uint8_t>& bytes) {
  py::bytes taken(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  bytes.clear();
  return taken;
}

// Ranks a position's moves by Gumbel search. `evaluate(rows)` returns the net's outputs.
template <class Game>
Ranking rank_by_net(const Game& game, const py::handle& board, const SearchSettings& settings,
                    const py::function& evaluate) {
  const GameShape& shape = game.shape();
  MctsPlayer<Game> player(game, settings);
  MoveRanker<Game> ranker(game);
  player.begin({to_live_state(game, board)});
  Bytes rows({player.max_rows(), shape.row_bytes()});
  uint8_t* data = rows.mutable_data();
  while (const int written = run<Game>([&] { return player.gather(data, &ranker); })) {
    check_signals();
    player.absorb(to_outputs(evaluate(first_rows(rows, shape, written)), shape, written));
  }
  return to_ranking(ranker, player.actions(0));
}

// Drives a TimedSearch with a net and a clock that Python supplies.
template <class Game>
class BoundTimedSearch {
 public:
  BoundTimedSearch(const Game& game, const TimedSettings& settings, int batch, size_t max_bytes)
      : fresh_(game, settings, batch, max_bytes), search_(fresh_) {}

  // Returns the move's actions. `evaluate(rows)` returns the net's outputs, and `progress(rows so
  // far)` the share of the budget that is spent.
  std::vector<int> choose(const py::handle& board, uint64_t seed, const py::function& evaluate,
                          const py::function& progress) try {
    const GameShape& shape = fresh_.game().shape();
    position_ = to_live_state(fresh_.game(), board);
    run<Game>([&] { search_.begin(position_, seed); });
    Bytes rows({search_.max_rows(), shape.row_bytes()});
    uint8_t* data = rows.mutable_data();
    for (long evaluated = 0; !search_.done();) {
      check_signals();
      const double spent = progress(evaluated).template cast<double>();
      const int written = run<Game>([&] { return search_.gather(data, spent); });
      // A batch that needs no net still costs time, so a budget in rows must run out too.
      evaluated += std::max(written, 1);
      if (!written) continue;
      search_.absorb(to_outputs(evaluate(first_rows(rows, shape, written)), shape, written));
    }
    return search_.actions();
  } catch (...) {
    search_ = fresh_;  // The graph may hold leaves that will never be evaluated.
    throw;
  }

  // Ranks the moves that the last `choose` tried.
  Ranking ranking() {
    require(!search_.actions().empty(), "no move has been chosen");
    MoveRanker<Game> ranker(search_.game());
    ranker.add_graph(search_.graph(), position_);
    return to_ranking(ranker, search_.actions());
  }

 private:
  TimedSearch<Game> fresh_, search_;
  typename Game::State position_;
};

// Ranks single actions, and not whole moves.
template <class Game>
Ranking rank_by_rollouts(const Uct<Game>& search) {
  const auto nodes = search.ranking();
  Ranking ranking{{}, search.solved()};
  for (const auto& node : nodes)
    ranking.first.push_back({{node.action}, node.value(), node.visits});
  return ranking;
}

// Each search's class lies inside its game's, and takes an instance of the game first.
template <class Game>
void bind_searches() {
  using Games = Checked<SelfPlay<Game>>;
  bind_batched_search<Game, Games>("SelfPlay")
      .def(py::init<const Game&, SearchSettings, SelfPlaySettings, uint64_t>())
      .def("configure", &Games::configure)
      .def("set_games", &Games::set_games)
      .def("take_samples", [](Games& self) { return take(self.samples); })
      .def("take_records", [](Games& self) { return take(self.records); })
      .def_property_readonly("finished", &Games::finished)
      .def_readonly("simulations", &Games::simulations);

  using Player = Checked<MctsPlayer<Game>>;
  bind_batched_search<Game, Player>("MctsPlayer")
      .def(py::init<const Game&, SearchSettings>())
      .def("actions", &Player::actions)
      .def("begin", [](Player& self, const py::list& boards) {
        require(self.outstanding == 0, "the last rows have had no outputs");
        std::vector<typename Game::State> positions;
        for (const py::handle board : boards)
          positions.push_back(to_live_state(self.game(), board));
        self.begin(positions);
      });

  using Timed = BoundTimedSearch<Game>;
  py::class_<Timed>(class_of<Game>().def("rank_by_net", &rank_by_net<Game>), "TimedSearch")
      .def(py::init<const Game&, TimedSettings, int, size_t>())
      .def("choose", &Timed::choose, "board"_a, "seed"_a, "evaluate"_a, "progress"_a)
      .def("ranking", &Timed::ranking);

  py::class_<Uct<Game>>(class_of<Game>(), "Uct")
      .def(py::init([](const Game& game, const py::handle& board, uint64_t seed) {
        return Uct<Game>(game, to_live_state(game, board), seed);
      }))
      .def("simulate",
           [](Uct<Game>& self, int number) { run<Game>([&] { self.simulate(number); }); })
      .def_property_readonly("solved", &Uct<Game>::solved)
      .def("ranking", &rank_by_rollouts<Game>);
}

}  // namespace

void bind_mcts(py::module_& engine) {
  py::class_<SearchSettings>(engine, "SearchSettings")
      .def(py::init<int, int, float, float, float, bool, int>(), py::kw_only(), "simulations"_a,
           "candidates"_a, "q_scale"_a, "puct"_a, "fpu"_a, "reuse_tree"_a, "endgame_effort"_a);
  py::class_<SelfPlaySettings>(engine, "SelfPlaySettings")
      .def(py::init<float, int, int, float, int, float>(), py::kw_only(), "full_share"_a,
           "fast_simulations"_a, "random_moves"_a, "lookahead"_a, "varied_moves"_a,
           "opening_temperature"_a);
  py::class_<TimedSettings>(engine, "TimedSettings")
      .def(py::init<>())
      .def_readwrite("puct", &TimedSettings::puct)
      .def_readwrite("puct_growth", &TimedSettings::puct_growth)
      .def_readwrite("own_move_puct", &TimedSettings::own_move_puct)
      .def_readwrite("fpu", &TimedSettings::fpu)
      .def_readwrite("policy_temperature", &TimedSettings::policy_temperature)
      .def_readwrite("bad_child_discount", &TimedSettings::bad_child_discount)
      .def_readwrite("bias_correction", &TimedSettings::bias_correction)
      .def_readwrite("virtual_loss", &TimedSettings::virtual_loss)
      .def_readwrite("lcb", &TimedSettings::lcb)
      .def_readwrite("first_share", &TimedSettings::first_share)
      .def_readwrite("symmetries", &TimedSettings::symmetries)
      .def_readwrite("endgame_effort", &TimedSettings::endgame_effort);

  each_game([](auto type, const char*) { bind_searches<typename decltype(type)::type>(); });
  bind_searches<PythonGame>();
}

}  // namespace volley::bindings

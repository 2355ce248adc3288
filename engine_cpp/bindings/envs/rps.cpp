#include "volley/envs/rps.hpp"

#include "envs.hpp"

namespace volley::bindings {
namespace {

namespace rps = envs::rps;

// Tests `[table, rule, test, 4]`, followed columns `[table, rule]`, odds `[table, rule, 3, 3]`, and
// the table of each match.
using Layout = std::tuple<Numbers<double>, Numbers<int64_t>, Numbers<double>, Numbers<int64_t>>;

std::vector<rps::Table> rps_tables(const Layout& layout, size_t columns) {
  const auto tests = std::get<0>(layout).unchecked<4>(), odds = std::get<2>(layout).unchecked<4>();
  const auto followed = std::get<1>(layout).unchecked<2>();
  require(followed.shape(1) > 0 && tests.size() == followed.size() * tests.shape(2) * 4 &&
              odds.size() == followed.size() * 9,
          "the tables' arrays do not match");
  std::vector<rps::Table> tables(followed.shape(0));
  for (py::ssize_t t = 0; t < followed.shape(0); ++t) {
    for (py::ssize_t r = 0; r < followed.shape(1); ++r) {
      rps::Rule& rule = tables[t].emplace_back(rps::Rule{{}, int(followed(t, r)), {}});
      require(rule.followed < int(columns), "a rule follows a column that does not exist");
      std::memcpy(&rule.weights, odds.data(t, r, 0, 0), sizeof rule.weights);
      for (py::ssize_t i = 0; i < tests.shape(2); ++i) {
        const double* test = tests.data(t, r, i, 0);
        require(test[0] >= 0 && test[0] < double(columns), "a rule tests no column");
        rule.tests.push_back({int(test[0]), test[1], test[2], test[3] != 0});
      }
    }
  }
  return tables;
}

std::vector<double> play_rps(const rps::Situations& situations, const Layout& first,
                             const Layout& second, int throws, const std::vector<uint64_t>& seeds) {
  const auto ours = rps_tables(first, situations.columns());
  const auto theirs = rps_tables(second, situations.columns());
  std::vector<std::pair<const rps::Table*, const rps::Table*>> pairs;
  for (size_t match = 0; match < seeds.size(); ++match) {
    pairs.emplace_back(&ours.at(std::get<3>(first).at(match)),
                       &theirs.at(std::get<3>(second).at(match)));
  }
  std::vector<double> scores;
  without_gil([&] {
    for (const auto& [one, other] : pairs) {
      scores.push_back(rps::play(situations, *one, *other, throws, seeds[scores.size()]));
    }
  });
  return scores;
}

}  // namespace

void bind_rps(py::module_& module) {
  py::class_<rps::Situations>(module, "RpsTallies")
      .def(py::init([](const std::vector<rps::Tally>& tallies) {
        for (const rps::Tally& tally : tallies) {
          for (int n : tally) require(n >= 0 && n <= rps::kKept, "a tally looks back too far");
        }
        return rps::Situations(tallies);
      }))
      .def("play", &play_rps);

  struct Players {
    std::vector<rps::Memory> memories;
    size_t columns;
  };
  py::class_<Players>(module, "RpsPlayers")
      .def(py::init([](const rps::Situations& situations, size_t count) {
             return Players{{count, rps::Memory(situations)}, situations.columns()};
           }),
           py::keep_alive<1, 2>())
      .def("note",
           [](Players& players, const Numbers<int64_t>& mine, const Numbers<int64_t>& theirs) {
             for (size_t i = 0; i < players.memories.size(); ++i) {
               const uint64_t one = mine.at(i), other = theirs.at(i);
               require(one < rps::kShapes && other < rps::kShapes, "there is no such shape");
               players.memories[i].note(int(one), int(other));
             }
           })
      .def("seen", [](const Players& players) {
        Numbers<double> seen({players.columns, players.memories.size()});
        double* out = seen.mutable_data();
        for (size_t column = 0; column < players.columns; ++column) {
          for (const rps::Memory& memory : players.memories) *out++ = memory.seen[column];
        }
        return seen;
      });
}

}  // namespace volley::bindings

// Repeated rock-paper-scissors: what a player remembers, and whole matches between rule tables.
// `psro/games/rps.py` names the observation's fields, and `psro/programs/rules.py` lays out tables.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "volley/random.hpp"

namespace volley::envs::rps {

// Whether it counts my throws or theirs, and after how many last throws of mine and of theirs.
using Tally = std::array<int, 3>;

constexpr int kShapes = 3, kPlainFields = 5, kScore = 3;
constexpr int kKept = 4, kHistories = 81;  // throws of each player, as digits in base 3

// Where each tally keeps its counts, for each history. All players share it.
struct Situations {
  explicit Situations(const std::vector<Tally>& tallies) {
    for (const auto& [mine_counted, mine, theirs] : tallies) {
      const int my_span = int(std::pow(3, mine) + 0.5), their_span = int(std::pow(3, theirs) + 0.5);
      own.push_back(mine_counted), of_mine.emplace_back(), of_theirs.emplace_back();
      for (int history = 0; history < kHistories; ++history) {
        of_mine.back()[history] = count + history % my_span * their_span;
        of_theirs.back()[history] = history % their_span;
      }
      count += my_span * their_span;
    }
  }

  size_t columns() const { return kPlainFields + 2 * own.size() + kShapes; }

  int count = 0;
  std::vector<int> own;
  std::vector<std::array<int, kHistories>> of_mine, of_theirs;
};

class Memory {
 public:
  explicit Memory(const Situations& situations)
      : seen(situations.columns()),
        situations_(&situations),
        counts_(situations.count),
        guesses_(situations.own.size()) {
    std::fill(seen.end() - kShapes, seen.end(), 1);  // every shape is legal
    look();
  }

  void note(int mine, int theirs) {
    for (size_t i = 0; i < guesses_.size(); ++i) {
      Guess& guess = guesses_[i];
      const int own = situations_->own[i];
      Counts& counts = counts_[guess.situation];
      for (int shape = 0; shape < kShapes; ++shape) {
        counts[shape] = counts[shape] * kFading + float(shape == (own ? mine : theirs));
      }
      guess.rate += (1 - kRecent) * (((guess.usual + own) % kShapes == theirs) - guess.rate);
    }
    mine_ = (3 * mine_ + mine) % kHistories, theirs_ = (3 * theirs_ + theirs) % kHistories;
    const int result = (mine - theirs + 4) % kShapes - 1;
    form_ += (1 - kRecent) * (result - form_);
    seen[0] += 1, seen[1] = mine, seen[2] = theirs, seen[kScore] += result;
    seen[4] = thousandths(form_);
    look();
  }

  std::vector<double> seen;

 private:
  static constexpr double kRecent = 0.97;  // the weight that a running mean keeps at each throw,
  static constexpr float kFading = 0.9f;   // and a tally each time that its situation comes up

  using Counts = std::array<float, kShapes>;
  struct Guess {
    int situation = 0, usual = 0;
    double rate = 1.0 / kShapes;
  };

  static double thousandths(double value) { return (int(value * 1000 + 1000.5) - 1000) / 1000.0; }

  void look() {
    for (size_t i = 0; i < guesses_.size(); ++i) {
      Guess& guess = guesses_[i];
      guess.situation = situations_->of_mine[i][mine_] + situations_->of_theirs[i][theirs_];
      const auto [rock, paper, scissors] = counts_[guess.situation];
      guess.usual = std::max(int(paper > rock), 2 * int(scissors > std::max(rock, paper)));
      seen[kPlainFields + 2 * i] = guess.usual;
      seen[kPlainFields + 2 * i + 1] = thousandths(guess.rate);
    }
  }

  const Situations* situations_;
  std::vector<Counts> counts_;
  std::vector<Guess> guesses_;
  int mine_ = 0, theirs_ = 0;
  double form_ = 0;
};

struct Rule {
  struct Test {
    int column;
    double low, high;
    bool negated;
  };

  bool holds(const std::vector<double>& seen) const {
    bool all = true;
    for (const Test& test : tests) {
      all &= ((test.low <= seen[test.column]) & (seen[test.column] <= test.high)) != test.negated;
    }
    return all;
  }

  std::vector<Test> tests;
  int followed;                                              // a column that names a shape, or -1
  std::array<std::array<double, kShapes>, kShapes> weights;  // by the shape that it names
};

using Table = std::vector<Rule>;

inline int decide(const Table& table, const std::vector<double>& seen, Random& random) {
  const Rule& rule = *std::find_if(table.begin(), table.end() - 1,
                                   [&](const Rule& each) { return each.holds(seen); });
  const auto [rock, paper, scissors] =
      rule.weights[rule.followed < 0 ? 0 : std::clamp(int(seen[rule.followed]), 0, kShapes - 1)];
  const double point = random.uniform() * (rock + paper + scissors);
  return (point >= rock) + (point >= rock + paper);
}

// The first table's score.
inline double play(const Situations& situations, const Table& first, const Table& second,
                   int throws, uint64_t seed) {
  Random random(seed);
  Memory ours(situations), theirs(situations);
  for (int count = 0; count < throws; ++count) {
    const int one = decide(first, ours.seen, random), other = decide(second, theirs.seen, random);
    ours.note(one, other), theirs.note(other, one);
  }
  return ours.seen[kScore];
}

}  // namespace volley::envs::rps

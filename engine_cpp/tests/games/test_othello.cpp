// Tests Othello's stable discs and its solver against plain play. Python tests its rules.
#include "check.hpp"
#include "volley/games/othello/game.hpp"

using namespace volley;

TEST(a_stable_disc_is_never_turned_over) {
  using othello::Game;
  Random random(1);
  int found = 0;
  for (int game = 0; game < 200; ++game) {
    uint64_t stable[2] = {};
    for (auto p = Game::start(); !Game::outcome(p);) {
      stable[p.mover] |= othello::stable(p.own, p.empty);
      Game::play(p, random_member(Game::legal(p), random));
      CHECK(!(stable[p.mover] & p.other) && !(stable[p.mover ^ 1] & p.own));
    }
    found += count(stable[0] | stable[1]);
  }
  CHECK(found > 200 * 30);
}

namespace {

int minimax(const othello::Game::State& position) {
  using othello::Game;
  if (const auto outcome = Game::outcome(position)) return outcome->result;
  int best = -1;
  for (auto actions = Game::legal(position); actions;) {
    auto next = position;
    Game::play(next, pop(actions));
    best = std::max(best, -minimax(next));
  }
  return best;
}

}  // namespace

TEST(the_othello_solver_agrees_with_minimax_in_the_last_seven_moves) {
  using othello::Game;
  const Game game = with_effort(Game(), 1);
  Random random(2);
  for (int number = 0; number < 200; ++number) {
    for (auto p = Game::start(); !Game::outcome(p);) {
      if (count(p.empty) <= 7) CHECK(game.solve(p).value().result == minimax(p));
      Game::play(p, random_member(Game::legal(p), random));
    }
  }
}

TEST(the_othello_solver_sees_the_end_of_the_shortest_game_a_move_ahead) {
  using othello::Game;
  const Game game = with_effort(Game(), 1);
  auto p = Game::start();
  for (const std::string move : {"e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5"}) {
    CHECK(!game.solve(p));
    Game::play(p, 8 * (move[1] - '1') + move[0] - 'a');
  }
  CHECK(game.solve(p).value().result == 1);  // c5 takes every white disc.
  CHECK(!with_effort(game, 0).solve(p));
}

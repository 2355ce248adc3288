// The program. `volley export` defines BOARD_SIZE, SECONDS and KEEP_RUNNING before it, puts the
// headers in place of their #include lines, and defines kSearch and kNet after it.
//
//   bot               plays, in SECONDS a move
//   bot --seconds S   plays, in S seconds a move
//   bot --evaluate    reads a Board and writes the net's Reply, as bytes, until the input ends

#define VOLLEY_ALIGNMENT 32

#include <cstdlib>
#include <ctime>

#include "bot/player.hpp"
#include "bot/protocol.hpp"
#include "bot/weights.hpp"

namespace volley::bot {

extern const SearchSettings kSearch;
extern const PackedNet kNet;

constexpr int kSize = BOARD_SIZE;
using Game = amazons::Game<kSize>;

// Of a move's time, this much is for thinking. The rest is for a judge that is busy.
constexpr double kShare = 0.88;

// `born` is when the process started.
void play_game(net::Weights weights, double seconds, double born) {
  // Never freed: a bot that is started afresh for each move is on the clock until it ends.
  static auto& player = *new Player<kSize>(std::move(weights), kSearch);
  Judge judge(std::cin, std::cout);
  Position<kSize> position = Game::start();
  // Time spent waiting for a request is not the bot's, but the time it took to start is.
  double spent = now() - born;
  std::vector<Coordinates> moves = judge.history();
  while (!moves.empty()) {
    const double deadline = now() - spent + kShare * seconds;
    for (const Coordinates& move : moves) play(position, move);
    const Coordinates reply =
        Game::legal(position) ? coordinates<kSize>(player.choose(position, deadline)) : kNoMove;
    judge.reply(reply, KEEP_RUNNING);
    const auto request = KEEP_RUNNING ? judge.request() : std::nullopt;
    if (!request) return;
    moves = {reply, *request};
    spent = 0;
  }
}

void evaluate_boards(net::Weights weights) {
  const net::ResNet<kSize> net(std::move(weights));
  net::ResNet<kSize>::Workspace space;
  uint8_t row[kRowBytes<Game>];
  Reply<kSize> reply;
  for (Board<kSize> board; std::cin.read(reinterpret_cast<char*>(&board), sizeof board);) {
    Game::encode(Position<kSize>::from(board), row);
    net.evaluate(row, &reply, 1, space);
    std::cout.write(reinterpret_cast<const char*>(&reply), sizeof reply);
  }
}

}  // namespace volley::bot

int main(int argc, char** argv) try {
  using namespace volley::bot;
  const double born = now() - double(std::clock()) / CLOCKS_PER_SEC;
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  const std::string flag = argc > 1 ? argv[1] : "";
  auto weights = unpack(kNet, Game::kPlanes, argv[0]);
  if (flag == "--evaluate") {
    evaluate_boards(std::move(weights));
    return 0;
  }
  const double seconds = flag != "--seconds" ? SECONDS : argc > 2 ? std::atof(argv[2]) : 0;
  if (!(seconds > 0)) throw std::runtime_error("--seconds takes a number above 0.");
  play_game(std::move(weights), seconds, born);
} catch (const std::runtime_error& error) {
  std::cerr << error.what() << std::endl;
  return 2;
}

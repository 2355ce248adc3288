// Many self-play games that advance together: `gather` writes one batch of input rows, and `absorb`
// takes the net's outputs for it. SelfPlay owns the games, their trees and the finished samples.
// Its caller owns the net.
#pragma once

#include <stdexcept>

#include "volley/mcts/gumbel.hpp"
#include "volley/mcts/samples.hpp"

namespace volley {

struct SelfPlaySettings {
  float full_share = 1;      // This share of searches gets every simulation, and yields samples.
  int fast_simulations = 4;  // The others get this many (playout cap randomisation; Wu, 2019).
  int random_moves = 0;      // A game opens with up to this many random whole moves.
  float lookahead = 0.9f;    // Each later search keeps this weight in the value target.
  // The first `varied_moves` whole moves are sampled from the search's policy at this temperature.
  // A trained net is so sure of its opening that, at a temperature of 1, it would play only that.
  int varied_moves = 0;
  float opening_temperature = 1;
};

template <class Game>
class SelfPlay {
 public:
  static constexpr int kMaxLeaves = 8;  // One game puts at most this many leaves in a batch.

  // These come from finished games, as in samples.hpp. The caller takes them and clears the
  // vectors.
  std::vector<uint8_t> samples, records;
  long simulations = 0;

  SelfPlay(const Game& game, const SearchSettings& search, const SelfPlaySettings& settings,
           uint64_t seed)
      : search_(search),
        settings_(settings),
        game_(with_effort(game, search.endgame_effort)),
        rng_(seed) {}

  const Game& game() const { return game_; }
  size_t finished() const { return records.size() / record_bytes(); }

  // Replaces the settings. Games in progress use the new ones from their next search on.
  void configure(const SearchSettings& search, const SelfPlaySettings& settings) {
    search_ = search;
    settings_ = settings;
  }

  // Sets how many games run at once. Surplus games are played to their end, and not replaced.
  void set_games(int games) {
    target_games_ = size_t(games);
    for (; live_games_ < target_games_; ++live_games_) start_game(slots_.emplace_back());
  }

  int max_rows() const { return int(slots_.size()) * kMaxLeaves; }

  // Writes at most `max_rows()` input rows, and returns how many.
  int gather(uint8_t* rows) {
    // The last batch's leaves are expanded only now, so that each tree enters the cache once a
    // batch.
    const Half* output = outputs_;
    const std::ptrdiff_t row_bytes = game_.shape().row_bytes();
    int written = 0;
    for (size_t s = 0; s < slots_.size(); ++s) {
      if (s + 2 < slots_.size()) prefetch(&slots_[s + 2], sizeof(GameSlot));
      if (s + 1 < slots_.size()) slots_[s + 1].tree.prefetch();
      GameSlot& slot = slots_[s];
      for (int i = 0; i < slot.waiting; ++i, output += game_.shape().output_width()) {
        expand(slot.tree, game_, slot.leaves[i], output);
      }
      find_leaves(slot);
      for (int i = 0; i < slot.waiting; ++i) {
        game_.encode(slot.tree.node(slot.leaves[i]).state, rows + written++ * row_bytes);
      }
    }
    if (live_games_ < slots_.size()) {
      const auto idle = [](const GameSlot& slot) { return slot.waiting == 0; };
      slots_.erase(std::remove_if(slots_.begin(), slots_.end(), idle), slots_.end());
    }
    return written;
  }

  // Takes the net's outputs for the last rows. The caller must keep them until the next `gather`.
  void absorb(const Half* outputs) { outputs_ = outputs; }

  size_t arena_bytes() const {
    size_t total = 0;
    for (const GameSlot& slot : slots_) total += slot.tree.bytes();
    return total;
  }

 private:
  using State = typename Game::State;
  using Action = typename Game::Action;

  // Records a full search. Its sample is built when the game ends, so that live games stay small.
  struct SearchResult {
    uint16_t step;  // This is an index into the game's actions.
    uint8_t mover;
    Half value;
  };

  // Holds one game in progress, and its search.
  struct GameSlot {
    State state;
    Tree<Game> tree;
    GumbelRoot<Game> root;
    bool full = true;
    int moves = 0;  // This counts whole moves.
    int leaves[kMaxLeaves], waiting = 0;
    int random_actions = 0;
    std::vector<Action> actions;
    std::vector<SearchResult> searches;
    std::vector<Half> policies;  // These are the searches' policies, over legal actions only.
  };

  // Plays on until the slot needs the net. It needs none once a surplus game has ended.
  void find_leaves(GameSlot& slot) {
    for (;;) {
      slot.waiting = slot.root.gather(slot.tree, game_, search_, rng_, slot.leaves, kMaxLeaves);
      if (slot.waiting > 0) return;
      simulations += slot.full ? search_.simulations : settings_.fast_simulations;
      if (slot.full) record_search(slot);
      const int action = slot.root.best_action(slot.tree, search_);
      if (const auto outcome = play_and_record(slot, action)) {
        finish_game(slot, *outcome);
        if (live_games_ > target_games_) {
          --live_games_;
          return;
        }
        start_game(slot);
        continue;
      }
      if (search_.reuse_tree) {
        slot.tree.advance(slot.state, action, scratch_);
      } else {
        slot.tree.reset(slot.state);
      }
      begin_search(slot);
    }
  }

  std::optional<Outcome> play_and_record(GameSlot& slot, int action) {
    return play_until_choice<Game::kSolverEndsGames>(game_, slot.state, action, [&](int played) {
      slot.moves += slot.state.phase == 0;
      slot.actions.push_back(Action(played));
    });
  }

  void start_game(GameSlot& slot) {
    while (!play_random_opening(slot)) continue;
    slot.searches.clear();
    slot.policies.clear();
    slot.tree.reset(slot.state);
    begin_search(slot);
  }

  // Returns false if the random moves happened to end the game.
  bool play_random_opening(GameSlot& slot) {
    slot.state = game_.start();
    slot.actions.clear();
    slot.moves = 0;
    for (const int moves = rng_.below(settings_.random_moves + 1); slot.moves < moves;) {
      if (play_and_record(slot, random_member(game_.legal(slot.state), rng_))) return false;
    }
    slot.random_actions = int(slot.actions.size());
    return true;
  }

  void begin_search(GameSlot& slot) {
    slot.full = rng_.uniform() < settings_.full_share;
    // Scaling the Gumbel noise samples from the policy at that temperature.
    const float noise =
        slot.moves < settings_.varied_moves ? settings_.opening_temperature : float(slot.full);
    slot.root.begin(slot.full ? search_.simulations : settings_.fast_simulations, noise);
  }

  void record_search(GameSlot& slot) {
    const size_t start = slot.policies.size();
    slot.policies.resize(start + size_t(slot.tree.root().edges));
    const float value = slot.root.improved_policy(slot.tree, search_, &slot.policies[start]);
    slot.searches.push_back({uint16_t(slot.actions.size()), slot.state.mover, Half::from(value)});
  }

  // Replays the game, and adds a sample with the position and the policy of each search.
  void add_samples(const GameSlot& slot) {
    State state = game_.start();
    const Half* policy = slot.policies.data();
    size_t step = 0;
    for (const SearchResult& search : slot.searches) {
      while (step < search.step) game_.play(state, slot.actions[step++]);
      const Sample sample(game_.shape(), extend(samples, size_t(Sample::size(game_.shape()))));
      game_.store(state, sample.board());
      for (auto legal = game_.legal(state); legal;) sample.policy()[pop(legal)] = *policy++;
    }
  }

  // Turns a finished game into samples, and fills in the targets that depend on how it ended.
  void finish_game(GameSlot& slot, const Outcome& outcome) {
    const GameShape& shape = game_.shape();
    add_samples(slot);
    find_owners(slot.state);
    float lookahead = float(outcome.result);
    uint8_t* bytes = samples.data() + samples.size();
    for (auto search = slot.searches.rbegin(); search != slot.searches.rend(); ++search) {
      const Sample sample(shape, bytes -= Sample::size(shape));
      const int sign = search->mover == slot.state.mover ? 1 : -1;
      lookahead = settings_.lookahead * lookahead +
                  (1 - settings_.lookahead) * float(sign) * search->value.value();
      sample.lookahead() = Half::from(float(sign) * lookahead);
      sample.margin() = Half::from(float(sign) * outcome.margin);
      sample.result() = Half::from(float(sign * outcome.result));
      std::transform(owners_.begin(), owners_.end(), sample.owner(),
                     [&](int8_t owner) { return int8_t(sign * owner); });
    }
    add_record(slot, slot.state.mover == 0 ? outcome.result : -outcome.result);
  }

  // Sets `owners_` to 1 on the mover's final squares, and to -1 on the opponent's.
  void find_owners(State end) {
    owners_.assign(size_t(game_.shape().owners), 0);
    if (owners_.empty()) return;
    for (int sign : {1, -1}) {
      for (auto squares = game_.territory(end); squares;) owners_[size_t(pop(squares))] += sign;
      end.pass_turn();
    }
  }

  void add_record(const GameSlot& slot, int result) {
    const size_t length = slot.actions.size();
    if (length > size_t(game_.shape().max_actions)) {
      throw std::length_error("a game lasted more actions than its max_actions");
    }
    const RecordHeader header{uint16_t(length), int8_t(result),
                              uint8_t(std::min(slot.random_actions, 255))};
    uint8_t* record = extend(records, record_bytes());
    std::memcpy(record, &header, sizeof header);
    std::memcpy(record + sizeof header, slot.actions.data(), length * sizeof(Action));
  }

  size_t record_bytes() const {
    return sizeof(RecordHeader) + size_t(game_.shape().max_actions) * sizeof(Action);
  }

  // Appends zeros, and returns where they start.
  static uint8_t* extend(std::vector<uint8_t>& bytes, size_t size) {
    bytes.resize(bytes.size() + size);
    return bytes.data() + bytes.size() - size;
  }

  SearchSettings search_;
  SelfPlaySettings settings_;
  Game game_;
  Random rng_;
  std::vector<GameSlot> slots_;
  typename Tree<Game>::Arena scratch_;
  std::vector<int8_t> owners_;
  const Half* outputs_ = nullptr;
  size_t target_games_ = 0, live_games_ = 0;
};

}  // namespace volley

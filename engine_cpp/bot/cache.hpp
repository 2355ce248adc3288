// The net, behind a memory of its replies during this move and the last. A long search meets many
// positions twice, and a bot that keeps running has often foreseen its opponent's move.
#pragma once

#include <unordered_map>
#include <vector>

#include "volley/net/resnet.hpp"

namespace volley::bot {

template <int N>
class CachedNet {
 public:
  explicit CachedNet(net::Weights weights) : net_(std::move(weights)) {}

  void begin_move() {
    older_.swap(newer_);
    newer_.clear();
  }

  // Overwrites `rows`.
  void evaluate(uint8_t* rows, Reply<N>* replies, int positions) {
    const int size = net_.row_bytes();
    misses_.clear();
    for (int p = 0; p < positions; ++p) {
      const uint64_t key = key_of(rows + p * size, size);
      if (recall(key, replies[p])) continue;
      std::memmove(rows + int(misses_.size()) * size, rows + p * size, size_t(size));
      misses_.push_back({p, key});
    }
    fresh_.resize(misses_.size());
    net_.evaluate(rows, fresh_.data(), int(misses_.size()), space_);
    for (size_t i = 0; i < misses_.size(); ++i) {
      replies[misses_[i].position] = fresh_[i];
      remember(misses_[i].key, fresh_[i]);
    }
  }

 private:
  static constexpr size_t kMostReplies = 100000;  // for each move: 16 MB on 8x8

  struct Miss {
    int position;
    uint64_t key;
  };

  static uint64_t key_of(const uint8_t* row, int size) {
    uint64_t key = 0, word;
    for (int at = 0; at < size; at += 8) {
      std::memcpy(&word, row + at, 8);
      key = scramble(key ^ word);
    }
    return key;
  }

  bool recall(uint64_t key, Reply<N>& reply) {
    auto found = newer_.find(key);
    if (found == newer_.end()) {
      found = older_.find(key);
      if (found == older_.end()) return false;
      remember(key, found->second);
    }
    reply = found->second;
    return true;
  }

  void remember(uint64_t key, const Reply<N>& reply) {
    if (newer_.size() < kMostReplies) newer_.emplace(key, reply);
  }

  net::ResNet<N> net_;
  typename net::ResNet<N>::Workspace space_;
  std::unordered_map<uint64_t, Reply<N>> newer_, older_;
  std::vector<Miss> misses_;
  std::vector<Reply<N>> fresh_;
};

}  // namespace volley::bot

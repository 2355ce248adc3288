// The vehicle-to-everything (V2X) radio, with range, delay and bursts of loss. Each connected
// vehicle broadcasts its own state once a tick, with any bytes that its policy chose. A Radio owns
// every sender's recent messages, and the state of each link from a sender to a controlled vehicle.
#pragma once

#include "volley/random.hpp"
#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

struct Channel {
  float range = 0, loss = 0;
  float burst = 1;  // A link stays working, or down, for this many messages on average.
  int delay = 0;    // This is in ticks.
};

struct Message {
  Pose pose;
  float speed, acceleration, length, lane_end;
  Route route;
  LearnedMessage learned;
  VehicleType type;

  // Returns where the sender would be by now, at the speed that it reported.
  Pose pose_after(float seconds) const {
    return {pose.at + pose.heading * (speed * seconds), pose.heading};
  }
};

class Radio {
 public:
  static constexpr int kMemory = 10;  // A receiver keeps a message for this many ticks.
  static constexpr int kMaxDelay = 20;

  void reset(const Channel& channel, int receivers, uint64_t seed) {
    channel_ = channel, rng_state_ = mix64(seed), now_ = -1;
    senders_.clear(), sender_of_.clear();
    ring_mask_ = channel.delay + kMemory < int(kRingSize / 2) ? kRingSize / 2 - 1 : kRingSize - 1;
    receivers_.resize(receivers);
    for (Receiver& receiver : receivers_) receiver.links.clear(), receiver.next = -1;
  }

  template <class Vehicles>
  void broadcast(const Vehicles& vehicles) {
    ++now_;
    for (const Vehicle& v : vehicles) {
      if (!v.connected || v.status != kDriving) continue;
      const int sender = sender_for(v.id);
      senders_[sender].last = now_;
      // Assigning a whole Message would build it on the stack first, which stalls the processor.
      Message& message = sent_[now_ & ring_mask_][sender];
      __builtin_prefetch(&sent_[(now_ + 1) & ring_mask_][sender], 1);
      message.pose = v.pose, message.speed = v.speed, message.acceleration = v.acceleration;
      message.length = v.spec.length, message.lane_end = v.place.ends[kOwn];
      message.route = v.route, message.learned = v.message, message.type = v.type;
    }
  }

  // Decides which of the messages that have come due since the last call reach a vehicle.
  void receive(const Vehicle& vehicle) {
    Receiver& receiver = receivers_[vehicle.slot];
    const int due = now_ - channel_.delay, first = receiver.next < 0 ? due : receiver.next;
    receiver.links.resize(senders_.size()), receiver.next = max(due + 1, 0);
    // Loss follows a two-state Markov chain (Gilbert, 1960). One draw says both whether the state
    // is drawn anew, and which it then is.
    const auto threshold = [](double chance) { return uint64_t(chance * 0x1p32); };
    const uint64_t renewed = threshold(1 / channel_.burst),
                   failed = threshold(channel_.loss / channel_.burst);
    uint64_t state = rng_state_;
    const auto draw = [&] {
      return (state = state * 6364136223846793005u + 1442695040888963407u) >> 32;
    };
    for (size_t index = 0; index < senders_.size(); ++index) {
      const Sender& sender = senders_[index];
      const int from = max(first, sender.first), to = min(due, sender.last);
      if (from > to || sender.id == vehicle.id) continue;
      Link& link = receiver.links[index];
      bool down = link.known ? link.down : draw() < threshold(channel_.loss);
      int newest = -1;
      for (int tick = from; tick <= to; ++tick) {
        const uint64_t drawn = draw();
        down = (drawn < failed) | (down & (drawn >= renewed));
        newest = down ? newest : tick;
      }
      link.known = true, link.down = down;
      if (newest < 0) continue;
      const Vec apart = sent(newest, index).pose.at - vehicle.pose.at;
      if (apart.dot(apart) <= square(channel_.range)) link.sent = newest;
    }
    rng_state_ = state;
  }

  // Calls `read(sender's id, message, age in seconds)` for the newest message from each sender.
  template <class Read>
  void each_message(int slot, Read read) const {
    const int oldest = max(now_ - channel_.delay - kMemory, 0);
    const std::vector<Link>& links = receivers_[slot].links;
    for (size_t index = 0; index < links.size(); ++index) {
      if (const int tick = links[index].sent; tick >= oldest)
        read(senders_[index].id, sent(tick, index), float(now_ - tick) * kTick);
    }
  }

 private:
  static constexpr unsigned kRingSize = 32;
  static_assert(kRingSize > kMaxDelay + kMemory);

  struct Sender {
    int id, first, last;  // The last two are the ticks of its first and last message.
  };

  struct Link {
    int sent = -1;  // This is the tick of the last message that came through.
    bool known = false, down = false;
  };

  struct Receiver {
    std::vector<Link> links;  // These are in the order of `senders_`.
    int next = -1;            // Messages from this tick on are not yet decided.
  };

  const Message& sent(int tick, size_t sender) const { return sent_[tick & ring_mask_][sender]; }

  int sender_for(int id) {
    if (id >= int(sender_of_.size())) sender_of_.resize(id + 1, -1);
    if (sender_of_[id] < 0) {
      sender_of_[id] = int(senders_.size());
      senders_.push_back({id, now_, now_});
      if (senders_.size() > sent_[0].size()) {
        for (auto& messages : sent_) messages.resize(senders_.size() + 4);
      }
    }
    return sender_of_[id];
  }

  Channel channel_;
  // The radio makes most of an episode's draws, so it has a cheap linear congruential generator.
  uint64_t rng_state_ = 0;
  int now_ = -1;
  std::vector<Sender> senders_;
  // These are the recent messages, by tick and then by sender. A short delay uses half of the ring,
  // which keeps more of it in the cache.
  std::array<std::vector<Message>, kRingSize> sent_;
  unsigned ring_mask_ = 0;
  std::vector<int> sender_of_;  // This maps a vehicle's id to its index in `senders_`.
  std::vector<Receiver> receivers_;
};

}  // namespace volley::traffic

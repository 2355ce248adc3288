// The V2X channel. Each connected vehicle broadcasts its own state once a tick.
#pragma once

#include "volley/random.hpp"
#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

struct Channel {
  float range = 0, loss = 0;
  float burst = 1;  // a link keeps its state, working or not, for this many messages on average
  int delay = 0;    // ticks
};

struct Message {
  Pose pose;
  float speed, acceleration, length, lane_end;
  int sender;
};

class Radio {
 public:
  static constexpr int kMemory = 10;  // ticks for which a receiver keeps a message
  static constexpr int kLongestDelay = 20;

  void reset(const Channel& channel, int receivers, uint64_t seed) {
    channel_ = channel, random_ = Random(seed), now_ = -1, senders_ = 0;
    links_.resize(receivers);
    for (auto& links : links_) links.clear();
  }

  // Sends this tick's messages, and delivers those whose delay is over.
  template <class Vehicles>
  void tick(const Vehicles& vehicles) {
    std::vector<Message>& sent = air_[++now_ % kKept];
    sent.clear();
    for (const Vehicle& v : vehicles) {
      if (!v.connected || v.fate != kDriving) continue;
      sent.push_back({v.pose, v.speed, v.acceleration, v.build.length, v.place.ends[kOwn], v.id});
      senders_ = std::max(senders_, v.id + 1);
    }
    if (now_ < channel_.delay) return;
    for (const Vehicle& vehicle : vehicles) {
      if (vehicle.slot >= 0) deliver(vehicle, now_ - channel_.delay);
    }
  }

  // Calls `read(message, age in seconds)` for the newest message from each sender.
  template <class Read>
  void inbox(int slot, Read read) const {
    const int oldest = std::max(now_ - channel_.delay - kMemory, 0);
    for (const Link& link : links_[slot]) {
      if (link.sent >= oldest)
        read(air_[link.sent % kKept][link.index], float(now_ - link.sent) * kTick);
    }
  }

 private:
  static constexpr unsigned kKept = 32;
  static_assert(kKept > kLongestDelay + kMemory);

  struct Link {
    int sent = -1, index = 0;  // where in the air the last message received is
    bool known = false, down = false;
  };

  void deliver(const Vehicle& receiver, int sent) {
    std::vector<Link>& links = links_[receiver.slot];
    const std::vector<Message>& messages = air_[sent % kKept];
    const float renewal = 1 / channel_.burst;
    links.resize(senders_);
    for (int index = 0; index < int(messages.size()); ++index) {
      const Message& message = messages[index];
      const Vec apart = message.pose.at - receiver.pose.at;
      // A two-state Markov chain (Gilbert, 1960). One draw says whether the state is drawn anew,
      // and if so which it is.
      Link& link = links[message.sender];
      const float draw = random_.uniform(), chance = link.known ? renewal : 1;
      link.down = (draw < chance * channel_.loss) | (link.down & (draw >= chance));
      link.known = true;
      // In arithmetic, since a branch here could not be predicted.
      const int heard = !link.down & (message.sender != receiver.id) &
                        (apart.dot(apart) <= square(channel_.range));
      link.sent += heard * (sent - link.sent), link.index += heard * (index - link.index);
    }
  }

  Channel channel_;
  Random random_{0};
  int now_ = -1, senders_ = 0;
  std::array<std::vector<Message>, kKept> air_;
  std::vector<std::vector<Link>> links_;  // by receiver's slot and sender's id
};

}  // namespace volley::traffic

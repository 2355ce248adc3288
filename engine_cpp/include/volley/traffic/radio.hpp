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
};

class Radio {
 public:
  static constexpr int kMemory = 10;  // ticks for which a receiver keeps a message
  static constexpr int kLongestDelay = 20;

  void reset(const Channel& channel, int receivers, uint64_t seed) {
    channel_ = channel, noise_ = scramble(seed), now_ = -1;
    senders_.clear(), sender_of_.clear();
    receivers_.resize(receivers);
    for (Receiver& receiver : receivers_) receiver.links.clear(), receiver.next = -1;
  }

  template <class Vehicles>
  void broadcast(const Vehicles& vehicles) {
    ++now_;
    for (const Vehicle& v : vehicles) {
      if (!v.connected || v.fate != kDriving) continue;
      Sender& sender = sender_for(v.id);
      sender.last = now_;
      sender.sent[now_ % kKept] = {v.pose, v.speed, v.acceleration, v.build.length,
                                   v.place.ends[kOwn]};
    }
  }

  // Settles which of the messages that are due since the last call reach a vehicle.
  void receive(const Vehicle& vehicle) {
    Receiver& receiver = receivers_[vehicle.slot];
    const int due = now_ - channel_.delay, first = receiver.next < 0 ? due : receiver.next;
    receiver.links.resize(senders_.size()), receiver.next = std::max(due + 1, 0);
    // A two-state Markov chain (Gilbert, 1960). One draw says whether the state is drawn anew, and
    // if so which it is.
    const auto share = [](double chance) { return uint64_t(chance * 0x1p32); };
    const uint64_t renewed = share(1 / channel_.burst),
                   failed = share(channel_.loss / channel_.burst);
    uint64_t noise = noise_;
    const auto draw = [&] {
      return (noise = noise * 6364136223846793005u + 1442695040888963407u) >> 32;
    };
    for (size_t index = 0; index < senders_.size(); ++index) {
      const Sender& sender = senders_[index];
      const int from = std::max(first, sender.first), to = std::min(due, sender.last);
      if (from > to || sender.id == vehicle.id) continue;
      Link& link = receiver.links[index];
      bool down = link.known ? link.down : draw() < share(channel_.loss);
      int newest = -1;
      for (int tick = from; tick <= to; ++tick) {
        const uint64_t drawn = draw();
        down = (drawn < failed) | (down & (drawn >= renewed));
        newest = down ? newest : tick;
      }
      link.known = true, link.down = down;
      if (newest < 0) continue;
      const Vec apart = sender.sent[newest % kKept].pose.at - vehicle.pose.at;
      if (apart.dot(apart) <= square(channel_.range)) link.sent = newest;
    }
    noise_ = noise;
  }

  // Calls `read(sender's id, message, age in seconds)` for the newest message from each sender.
  template <class Read>
  void inbox(int slot, Read read) const {
    const int oldest = std::max(now_ - channel_.delay - kMemory, 0);
    const Sender* sender = senders_.data();
    for (const Link& link : receivers_[slot].links) {
      if (link.sent >= oldest)
        read(sender->id, sender->sent[link.sent % kKept], float(now_ - link.sent) * kTick);
      ++sender;
    }
  }

 private:
  static constexpr unsigned kKept = 32;
  static_assert(kKept > kLongestDelay + kMemory);

  struct Sender {
    int id, first, last;  // the ticks of its first and last message
    std::array<Message, kKept> sent;
  };

  struct Link {
    int sent = -1;  // the tick of the last message that came through
    bool known = false, down = false;
  };

  struct Receiver {
    std::vector<Link> links;  // as `senders_`
    int next = -1;            // the first tick whose messages are not settled
  };

  Sender& sender_for(int id) {
    if (id >= int(sender_of_.size())) sender_of_.resize(id + 1, -1);
    if (sender_of_[id] < 0) {
      sender_of_[id] = int(senders_.size());
      senders_.push_back({id, now_, now_, {}});
    }
    return senders_[sender_of_[id]];
  }

  Channel channel_;
  uint64_t noise_ = 0;  // a linear congruential generator, since most of all draws are made here
  int now_ = -1;
  std::vector<Sender> senders_;
  std::vector<int> sender_of_;  // by vehicle id
  std::vector<Receiver> receivers_;
};

}  // namespace volley::traffic

// The crossing traffic that a controlled vehicle knows of, from its sensors and its radio together,
// with who has to give way. Hazards are plain values, which the shield and the observation share.
#pragma once

#include "volley/traffic/radio.hpp"
#include "volley/traffic/sensors.hpp"

namespace volley::traffic {

// Describes one vehicle whose path crosses the observer's.
struct Hazard {
  Conflict at;
  int id;
  VehicleType type;
  float speed, acceleration;  // Only the radio tells the acceleration.
  bool has_priority;

  // Returns whether it is in the observer's way, or would have to brake hard to stay out of it.
  bool committed() const {
    return at.other_enter < 0 ||
           braking_needed(speed, at.other_enter - 0.3f) > 0.9f * kSpecs[type].braking;
  }
  // These return the seconds until it enters and clears the observer's way, at a steady speed.
  float enters() const { return at.other_enter / (speed + 0.1f); }
  float clears() const { return at.other_clear / (min(speed, at.other_limit) + 0.1f); }
};

class Hazards {
 public:
  static constexpr int kCapacity = 12;

  const Hazard* begin() const { return found_.data(); }
  const Hazard* end() const { return begin() + count_; }
  bool empty() const { return count_ == 0; }
  // Returns whether it is before a line at which it must give way, or has only just passed one.
  bool gives_way() const { return must_give_way_ && line_ > -kJunctionWidth; }
  // Returns the distance to the next stop line, or to the last one as a negative number.
  float line() const { return line_; }

  // Starts again from what the sensors see, `seconds` after the last time.
  void sense(const Vehicle& ego, const LocalView& view, float seconds) {
    const Place& place = ego.place;
    line_ -= ego.speed * seconds;
    if (place.line < kFar / 2)
      line_ = place.line, must_give_way_ = place.signal == kGiveWay || place.signal == kRed;
    count_ = 0;
    for (const Detection& seen : view.crossing) {
      if (seen) add(ego, seen);
    }
  }

  // Adds the senders that the sensors miss, where they would be by now.
  template <class LaneFrame>
  void listen(const Vehicle& ego, const Radio& radio, const LaneFrame& frame, bool with_turns) {
    if (ego.place.line > kFar / 2) return;
    Vehicle sender;
    radio.each_message(ego.slot, [&](int id, const Message& message, float age) {
      const auto same = [&](const Hazard& known) { return known.id == id; };
      if (Hazard* known = std::find_if(found_.data(), found_.data() + count_, same);
          known != end()) {
        known->acceleration = message.acceleration;
        return;
      }
      sender.id = id, sender.type = message.type, sender.spec = kSpecs[message.type];
      sender.spec.length = message.length, sender.speed = message.speed;
      sender.route = message.route, sender.route.along += message.speed * age;
      const auto pose =
          with_turns ? sender.straightened_for(ego) : frame.heard(message.pose_after(age), id, age);
      if (!pose || !LocalView::crosses(*pose)) return;
      const Detection heard = Detection::crossing(ego, sender, *pose);
      if (heard) add(ego, heard, message.acceleration);
    });
  }

 private:
  static constexpr float kJunctionWidth = 12;
  static constexpr float kHorizon = 10;  // Vehicles that are more seconds away do not matter yet.

  void add(const Vehicle& ego, const Detection& seen, float acceleration = 0) {
    const Vehicle& other = *seen.vehicle;
    const bool has_priority = ego.faces(other) ? ego.turns_left() : gives_way();
    const Hazard hazard{{ego, seen},         other.id,     other.type,
                        seen.ground_speed(), acceleration, has_priority};
    const bool passed = hazard.at.clear < 0 || hazard.at.other_clear < 0;
    const bool distant = hazard.at.other_enter > kHorizon * (hazard.speed + 2);
    if (!passed && !distant && count_ < found_.size()) found_[count_++] = hazard;
  }

  std::array<Hazard, kCapacity> found_;
  size_t count_ = 0;
  float line_ = -kFar;
  bool must_give_way_ = false;
};

}  // namespace volley::traffic

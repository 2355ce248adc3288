// Plans the approach to a junction. A vehicle that holds back early can cross at full speed in a
// gap, where one that brakes at the last moment has to start again. Buildings hide crossing traffic
// until it is too late for that, so this is what the radio is good for.
#pragma once

#include "volley/traffic/hazards.hpp"

namespace volley::traffic {

// Finds the shortest time to hold back, after which full throttle meets none of the hazards. It
// ignores the vehicle's leader, and is no proof of safety.
class SpeedPlan {
 public:
  // With `to_all`, it also avoids the vehicles that have to give way to it.
  SpeedPlan(const Vehicle& ego, const Hazards& hazards, bool to_all) : ego_(ego) {
    for (const Hazard& hazard : hazards) {
      if (hazard.at.enter < 0 || !(to_all || hazard.has_priority || hazard.committed())) continue;
      const auto seconds_for = [&](float distance) {
        return seconds_to_cover(distance, hazard.speed, hazard.acceleration);
      };
      const Conflict& at = hazard.at;
      const float clears = max(seconds_for(at.other_clear), at.other_clear / at.other_limit);
      taken_[count_++] = {at.enter, at.clear, seconds_for(at.other_enter) - kLead, clears + kLag};
    }
    while (hold_ < kLongest && !is_clear()) hold_ += kStep;
  }

  // Returns the seconds for which it holds back.
  float hold() const { return hold_; }

  // Returns the pedal for the next `seconds`.
  float pedal(float seconds) const {
    if (hold_ == 0) return 1;
    const float holding = ego_.speed > kSlowest ? -kBraking : 0;
    const float going = ego_.speed < ego_.top_speed() - 0.1f ? ego_.spec.acceleration : 0;
    return ego_.pedal_for(going + min(hold_ / seconds, 1.f) * (holding - going));
  }

 private:
  // Holding back means braking at this rate, in m/s², down to this speed, in m/s.
  static constexpr float kBraking = 2.5f, kSlowest = 4;
  static constexpr float kLead = 0.05f, kLag = 0.25f;  // It passes so many seconds before or after.
  static constexpr float kStep = 0.1f, kLongest = 8;

  // Says which stretch of its way, in metres ahead, another vehicle takes up, and when.
  struct Taken {
    float enter, clear, from, until;
  };

  // A vehicle that is speeding up goes on to the speed limit. Any other keeps its speed.
  float seconds_to_cover(float distance, float speed, float rate) const {
    const float top = ego_.top_speed();
    if (rate < 0.05f || speed >= top) return max(distance, 0.f) / (speed + 0.1f);
    const float run = (square(top) - square(speed)) / (2 * rate);
    return time_from(speed, rate, min(distance, run)) + max(distance - run, 0.f) / top;
  }

  bool is_clear() const {
    const float braked = clip((ego_.speed - kSlowest) / kBraking, 0, hold_);
    const float speed = ego_.speed - kBraking * braked, rate = ego_.spec.acceleration;
    const float way = (ego_.speed - speed) / 2 * braked + speed * hold_;
    const auto reaches = [&](float distance) {
      const float time = distance < way ? hold_ * distance / way
                                        : hold_ + seconds_to_cover(distance - way, speed, rate);
      return ego_.route.turn ? max(time, ego_.time_to_cover(distance, rate)) : time;
    };
    return std::all_of(taken_.begin(), taken_.begin() + count_, [&](const Taken& taken) {
      return reaches(taken.clear) < taken.from || reaches(taken.enter) > taken.until;
    });
  }

  const Vehicle& ego_;
  std::array<Taken, Hazards::kCapacity> taken_;
  int count_ = 0;
  float hold_ = 0;
};

}  // namespace volley::traffic

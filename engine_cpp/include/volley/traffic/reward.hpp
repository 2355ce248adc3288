// Computes a vehicle's reward components, which Python weighs and sums. At equal weights, a crash
// costs as much as 50 seconds of standing still.
#pragma once

#include "volley/traffic/observation.hpp"

namespace volley::traffic {

enum RewardComponent { kSafety, kArrival, kEfficiency, kComfort, kShield, kComponents };

constexpr float kCrashCost = 10, kRedLightCost = 4, kArrivalReward = 2;
constexpr float kDangerCost = 0.5f, kDelayCost = 0.2f;  // These are for each second.
constexpr float kEscapeReward = 0.3f;  // This is for each metre sideways out of a dead end.

// Sums up a vehicle's motion from one decision to the next.
struct Transition {
  float seconds, sideways, jerk;
  bool ran_red;
  int escape_side;  // It had to change lane to this side, and could.

  Transition(const Vehicle& before, const Vehicle& after, float duration) : seconds(duration) {
    const Place &from = before.place, &to = after.place;
    sideways = std::remainder(to.offset - from.offset, to.lane_width);
    jerk = std::abs(after.acceleration - before.acceleration) / seconds;
    ran_red = from.signal == kRed && from.line < kFar / 2 && to.line > from.line + 1;
    escape_side = from.turn ? from.turn : before.detour;
    if (from.ends[kOwn + escape_side] <= 0) escape_side = 0;
  }
};

// Returns 0 while nothing is near, and about 1 for each crash that is about to happen.
inline float danger(const Vehicle& ego, const LocalView& view) {
  const auto beyond_half = [&](float closing, float distance) {
    return clip(2 * urgency(ego, closing, distance) - 1, 0, 1);
  };
  float total = beyond_half(ego.speed, ego.place.ends[kOwn]);
  for (Lane side : {kRight, kLeft}) total += closeness(edge_gap(ego, side) + 0.5f, 0.8f);
  for (float direction : {1.f, -1.f}) {
    float worst = 0;
    for (const Detection& seen : direction > 0 ? view.ahead : view.behind) {
      if (!seen) continue;
      const float in_the_way = closeness(seen.side_gap(ego), 0.7f);
      if (in_the_way == 0) continue;
      const float near = closeness(seen.distance, 1 + 0.15f * ego.speed);
      const float fast =
          beyond_half(direction * (ego.speed - seen.speed()), max(seen.distance, 1.f));
      worst = max(worst, in_the_way * max(near, fast));
    }
    total += worst;
  }
  for (const Detection& seen : view.crossing) {
    if (!seen) continue;
    const Conflict at(ego, seen);
    const float own = ego.speed + 0.1f, its = seen.vehicle->speed + 0.1f;
    const float apart =
        max(at.enter / own - at.other_clear / its, at.other_enter / its - at.clear / own);
    total += closeness(apart, 0.4f) * closeness(max(at.enter / own, at.other_enter / its), 2.5f);
  }
  return total;
}

// Returns each RewardComponent. The shield changed the action by `correction`.
inline std::array<float, kComponents> rewards_of(const Vehicle& ego, const LocalView& view,
                                                 const Transition& transition, float correction) {
  std::array<float, kComponents> rewards;
  rewards[kSafety] = -kCrashCost * (ego.status == kCrashed) - kRedLightCost * transition.ran_red -
                     kDangerCost * danger(ego, view) * transition.seconds;
  rewards[kArrival] = kArrivalReward * (ego.status == kArrived) +
                      kEscapeReward * float(transition.escape_side) * transition.sideways;
  const float lost = 1 - ego.speed * ego.place.heading.x / ego.top_speed();
  rewards[kEfficiency] = -kDelayCost * lost * transition.seconds;
  const float cornering = ego.controls.steering * ego.curvature_limit() * square(ego.speed);
  const float off_centre = 2 * ego.place.offset / ego.place.lane_width;
  rewards[kComfort] =
      -(0.002f * transition.jerk + 0.002f * square(cornering) + 0.04f * square(off_centre)) *
      transition.seconds;
  rewards[kShield] = -correction * transition.seconds;
  return rewards;
}

}  // namespace volley::traffic

// The reward's layers. At equal weights, a crash costs as much as 50 seconds of standing still.
#pragma once

#include "volley/traffic/observation.hpp"

namespace volley::traffic {

enum Layer { kSafety, kArrival, kEfficiency, kComfort, kLayers };

constexpr float kCrashCost = 10, kRedLightCost = 4, kArrivalReward = 2;
constexpr float kDangerCost = 0.5f, kDelayCost = 0.2f;  // for each second
constexpr float kWayOutReward = 0.3f;                   // for each metre sideways

// A vehicle's motion from one decision to the next.
struct Stride {
  float seconds, sideways, jerk;
  bool ran_red;
  int way_out;  // the side to which it had to change lane, and could

  Stride(const Vehicle& before, const Vehicle& after, float duration) : seconds(duration) {
    const Place &from = before.place, &to = after.place;
    sideways = std::remainder(to.offset - from.offset, to.lane_width);
    jerk = std::abs(after.acceleration - before.acceleration) / seconds;
    ran_red = from.signal == kRed && from.line < kFar / 2 && to.line > from.line + 1;
    way_out = from.turn ? from.turn : before.detour;
    if (from.ends[kOwn + way_out] <= 0) way_out = 0;
  }
};

// 0 while nothing is near, and about 1 for each crash that is about to happen.
inline float danger(const Vehicle& ego, const View& view) {
  const auto beyond_half = [&](float closing, float distance) {
    return clip(2 * urgency(ego, closing, distance) - 1, 0, 1);
  };
  float total = beyond_half(ego.speed, ego.place.ends[kOwn]);
  for (Lane side : {kRight, kLeft}) total += closeness(room(ego, side) + 0.5f, 0.8f);
  for (float direction : {1.f, -1.f}) {
    float worst = 0;
    for (const Seen& seen : direction > 0 ? view.ahead : view.behind) {
      if (!seen) continue;
      const float in_the_way = closeness(seen.beside(ego), 0.7f);
      if (in_the_way == 0) continue;
      const float near = closeness(seen.distance, 1 + 0.15f * ego.speed);
      const float fast =
          beyond_half(direction * (ego.speed - seen.speed()), std::max(seen.distance, 1.f));
      worst = std::max(worst, in_the_way * std::max(near, fast));
    }
    total += worst;
  }
  for (const Seen& seen : view.crossing) {
    if (!seen) continue;
    const Conflict at(ego, seen);
    const float own = ego.speed + 0.1f, its = seen.vehicle->speed + 0.1f;
    const float apart =
        std::max(at.enter / own - at.other_clear / its, at.other_enter / its - at.clear / own);
    total +=
        closeness(apart, 0.4f) * closeness(std::max(at.enter / own, at.other_enter / its), 2.5f);
  }
  return total;
}

inline void reward(const Vehicle& ego, const View& view, const Stride& stride, float* layers) {
  layers[kSafety] = -kCrashCost * (ego.fate == kCrashed) - kRedLightCost * stride.ran_red -
                    kDangerCost * danger(ego, view) * stride.seconds;
  layers[kArrival] = kArrivalReward * (ego.fate == kArrived) +
                     kWayOutReward * float(stride.way_out) * stride.sideways;
  const float lost = 1 - ego.speed * ego.place.heading.x / ego.top_speed();
  layers[kEfficiency] = -kDelayCost * lost * stride.seconds;
  const float cornering = ego.controls.steering * ego.curvature_limit() * square(ego.speed);
  const float off_centre = 2 * ego.place.offset / ego.place.lane_width;
  layers[kComfort] =
      -(0.002f * stride.jerk + 0.002f * square(cornering) + 0.04f * square(off_centre)) *
      stride.seconds;
}

}  // namespace volley::traffic

// Writes the part of an observation that is worked out from the rest: which controls are safe, how
// much each gap has to spare, and the timing at the points where paths cross.
#pragma once

#include "volley/traffic/observation.hpp"
#include "volley/traffic/shield.hpp"
#include "volley/traffic/speed_plan.hpp"

namespace volley::traffic {

constexpr int kShownHazards = 2, kHazardSize = 8;
constexpr int kJunctionSize = 4 + kShownHazards * kHazardSize;
constexpr int kRiskSize = 5 + 6 + 3 + kJunctionSize;

// Maps any number to one from -1 to 1, which is a half at `scale`.
inline float squash(float x, float scale) { return x / (std::abs(x) + scale); }

// Writes the hazards that would pass closest in time, if both vehicles kept their speed.
inline void put_nearest_hazards(RowWriter& row, const Vehicle& ego, const Hazards& hazards) {
  const float pace = 1 / (ego.speed + 1);
  const auto lead = [&](const Hazard& one) { return one.enters() - one.at.clear * pace; };
  const auto lag = [&](const Hazard& one) { return one.at.enter * pace - one.clears(); };
  std::array<const Hazard*, kShownHazards> nearest{};
  for (const Hazard& hazard : hazards) {
    const Hazard* next = &hazard;
    for (const Hazard*& kept : nearest) {
      if (next && (!kept || max(lead(*next), lag(*next)) < max(lead(*kept), lag(*kept))))
        std::swap(kept, next);
    }
  }
  for (const Hazard* one : nearest) {
    if (!one) {
      row.skip(kHazardSize);
      continue;
    }
    row.put(closeness(one->at.enter, 80), closeness(one->at.enter * pace, 5), squash(lead(*one), 1),
            squash(lag(*one), 1), one->has_priority ? 1 : -1, one->committed(), one->speed / 10,
            one->acceleration / 3);
  }
}

// The next decision is `seconds` away.
inline void put_risks(RowWriter& row, const Vehicle& ego, const SafeControls& safe,
                      const Hazards& hazards, float seconds) {
  const auto limit = [](float acceleration) { return clip(1 - acceleration / 8, 0, 2); };
  row.put(limit(safe.ceiling), limit(safe.to_wait), clip(1 + safe.to_pass / 4, 0, 2),
          1 + safe.rightmost, 1 - safe.leftmost);
  for (int lane : {kRight, kOwn, kLeft})
    row.put(1 - squash(safe.spare_ahead[lane], 6), 1 - squash(safe.spare_behind[lane], 6));
  const float bend = ego.route.to_bend();
  row.put(bend < kFar ? ego.route.turn : 0, closeness(bend, 50), hazards.gives_way());
  if (hazards.empty()) return row.skip(kJunctionSize);
  for (bool to_all : {false, true}) {
    const SpeedPlan plan(ego, hazards, to_all);
    row.put(2 * squash(plan.hold(), 1), plan.pedal(seconds) - 1);
  }
  put_nearest_hazards(row, ego, hazards);
}

}  // namespace volley::traffic

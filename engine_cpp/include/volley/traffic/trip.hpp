// The record of one controlled vehicle's trip, the kinds of crash that can end it, and the metrics
// that an episode's trips add up to.
#pragma once

#include "volley/traffic/driver.hpp"
#include "volley/traffic/shield.hpp"

namespace volley::traffic {

enum CrashKind {
  kRearEnd,        // It ran into the vehicle ahead.
  kHitFromBehind,  // The vehicle behind ran into it.
  kLaneChange,     // It touched another while it was between lanes.
  kSideswiped,     // Another came at it from the side, while it kept its lane.
  kCrossing,       // It met crossing or oncoming traffic.
  kLaneEnd,        // It drove past the end of a lane.
  kOffRoad,        // It drove over an edge or a solid line.
  kCrashKinds
};

// One metric for each CrashKind follows these, and then the throughput.
enum Metric { kCollisionRate, kArrivalRate, kTravelTime, kJerk, kRedLights, kShieldRate, kCrashes };
constexpr int kThroughput = kCrashes + kCrashKinds, kMetrics = kThroughput + 1;

// Tells how a vehicle has just left the road.
inline CrashKind departure_kind(const Vehicle& ego) {
  const auto ends_here = [&](float end) { return end > 0 && end < ego.speed / 2 + 1; };
  const auto& ends = ego.place.ends;
  return ends[kOwn] <= 0 || std::any_of(ends.begin(), ends.end(), ends_here) ? kLaneEnd : kOffRoad;
}

// Tells how a vehicle has just collided, from where the nearest other one lies. The boxes need not
// overlap, since another simulator may have rules of its own for a collision.
template <class Vehicles>
CrashKind collision_kind(const Vehicle& ego, const Vehicles& vehicles) {
  const StraightFrame frame{ego.pose};
  Pose hit;
  float nearest = kFar;
  for (const Vehicle& other : vehicles) {
    const Box box = other.box_at(frame(other.pose));
    const float gap = max(std::abs(box.pose.at.x) - box.reach({1, 0}) - ego.spec.length / 2,
                          std::abs(box.pose.at.y) - box.half_span() - ego.spec.width / 2);
    if (other.id != ego.id && gap < nearest) nearest = gap, hit = box.pose;
  }
  if (hit.heading.x <= kParallel) return kCrossing;
  if (std::abs(ego.place.offset) + ego.half_span() > ego.place.lane_width / 2 + 0.2f)
    return kLaneChange;
  if (std::abs(hit.at.y) > 0.75f * ego.spec.width) return kSideswiped;
  return hit.at.x > 0 ? kRearEnd : kHitFromBehind;
}

struct Trip {
  float due = 0, arrived = -1, jerk = 0;
  float correction = 0;  // The shield changed the last action by this much.
  int steps = 0, red_lights = 0, shielded = 0;
  bool started = false, present = false, moved = false;
  std::optional<CrashKind> crash;
  Vehicle last;
  LocalView sensed;
  Hazards hazards;
  SafeControls safe;
  Driver driver;
};

// Returns each Metric. A trip that has not arrived counts with the `time_limit`.
inline std::array<float, kMetrics> metrics_of(const std::vector<Trip>& trips, float time_limit) {
  std::array<float, kMetrics> metrics{};
  float steps = 0;
  for (const Trip& trip : trips) {
    const bool there = trip.last.status == kArrived;
    if (trip.crash) metrics[kCollisionRate] = metrics[kCrashes + *trip.crash] = 1;
    metrics[kArrivalRate] += there;
    metrics[kTravelTime] += there ? trip.arrived - trip.due : time_limit;
    metrics[kJerk] += trip.jerk, metrics[kRedLights] += float(trip.red_lights);
    metrics[kShieldRate] += float(trip.shielded), steps += float(trip.steps);
  }
  metrics[kArrivalRate] /= float(trips.size()), metrics[kTravelTime] /= float(trips.size());
  metrics[kJerk] /= steps, metrics[kShieldRate] /= steps;
  if (steps == 0) metrics[kCollisionRate] = NAN;  // Nobody found room to enter, so nobody drove.
  return metrics;
}

}  // namespace volley::traffic

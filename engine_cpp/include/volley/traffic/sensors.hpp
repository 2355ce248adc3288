// What a vehicle senses of the vehicles around it. In each direction the nearest hides those behind
// it. A Detection points to a vehicle that the simulator owns, so it lasts only until the next
// step.
#pragma once

#include "volley/random.hpp"
#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

constexpr float kParallel = 0.7f;  // Traffic whose angle has a smaller cosine is crossing.

// Returns how much further than at a right angle one vehicle's route is in the way of another's.
inline float spread_of(const Vehicle& own, const Vehicle& other) {
  return own.route.turn || other.route.turn ? ConflictZone::of(own.route, other.route).spread : 0;
}

// Holds another vehicle, in the frame of the observer's lane with the observer at x = 0.
struct Detection {
  const Vehicle* vehicle = nullptr;
  Pose pose;
  // This is between bumpers, or from a crossing vehicle's centre to our lane.
  float distance = kFar;
  float speed_error = 0;

  explicit operator bool() const { return vehicle; }
  static Detection parallel(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    return {&other, pose, std::abs(pose.at.x) - (ego.spec.length + other.spec.length) / 2};
  }

  // Returns an empty detection if either has passed the point where their paths cross.
  static Detection crossing(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    const float distance = -pose.at.y / pose.heading.y, margin = ego.place.lane_width / 2;
    if (distance < -other.spec.length / 2 - margin - spread_of(other, ego)) return {};
    if (pose.at.x < -ego.spec.length / 2 - margin - spread_of(ego, other)) return {};
    return {&other, pose, distance};
  }

  float ground_speed() const { return vehicle->speed + speed_error; }
  float speed() const { return ground_speed() * pose.heading.x; }
  float drift() const { return ground_speed() * pose.heading.y; }
  float half_span() const { return vehicle->box_at(pose).half_span(); }
  // Returns a bit for each of three lanes that it is in or is drifting into. The first lane's
  // middle is at y = `first`.
  [[gnu::always_inline]] unsigned lanes(float first, float width) const {
    constexpr float kForesight = 0.8f, kIntrusion = 0.2f;  // These are in seconds and metres.
    const float sweep = drift() * (kForesight / 2), y = pose.at.y + sweep - first;
    const float reach = half_span() + std::abs(sweep) + width / 2 - kIntrusion;
    return (std::abs(y) < reach) | (std::abs(y - width) < reach) << 1 |
           (std::abs(y - 2 * width) < reach) << 2;
  }
  // Returns the gap between the two vehicles' sides, which is negative if one is in the other's
  // way.
  float side_gap(const Vehicle& ego) const {
    return std::abs(pose.at.y - ego.place.offset) - half_span() - ego.half_span();
  }
};

// Keeps the nearest of the vehicles that are added, in each direction.
struct LocalView {
  std::array<Detection, 3> ahead, behind;  // These are indexed by `Lane`.
  // These are the next two from the right, then from the left, and then the oncoming ones whose
  // routes cross the observer's.
  std::array<Detection, 6> crossing;
  static constexpr int kFromTheSides = 4;

  [[gnu::always_inline]] void add(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    if (pose.heading.x > kParallel) {
      add_parallel(ego, other, pose);
    } else if (crosses(pose)) {
      add_crossing(Detection::crossing(ego, other, pose), ego.faces(other));
    }
  }

  static bool crosses(const Pose& pose) { return std::abs(pose.heading.x) <= kParallel; }

  // Returns whether any lane shows a vehicle whose centre is in another one.
  bool has_intruder(const Vehicle& ego) const {
    const float width = ego.place.lane_width;
    const auto intrudes = [&](const Detection& seen, int lane) {
      return seen && std::abs(seen.pose.at.y - float(lane - kOwn) * width) >= width / 2;
    };
    for (int lane : {kRight, kOwn, kLeft}) {
      if (intrudes(ahead[lane], lane) || intrudes(behind[lane], lane)) return true;
    }
    return false;
  }

 private:
  [[gnu::always_inline]] void add_parallel(const Vehicle& ego, const Vehicle& other,
                                           const Pose& pose) {
    const Detection seen = Detection::parallel(ego, other, pose);
    const float width = ego.place.lane_width;
    auto& row = seen.pose.at.x >= 0 ? ahead : behind;
    const unsigned nearer = (seen.distance < row[kRight].distance) |
                            (seen.distance < row[kOwn].distance) << 1 |
                            (seen.distance < row[kLeft].distance) << 2;
    if (!nearer) return;
    for (unsigned lanes = nearer & seen.lanes(-width, width); lanes; lanes &= lanes - 1) {
      Detection& nearest = row[__builtin_ctz(lanes)];
      nearest.vehicle = &other, nearest.pose.at = pose.at, nearest.pose.heading = pose.heading;
      nearest.distance = seen.distance;
    }
  }

  void add_crossing(const Detection& seen, bool oncoming) {
    Detection* pair = &crossing[oncoming ? kFromTheSides : seen.pose.heading.y > 0 ? 0 : 2];
    if (seen.distance < pair[1].distance) pair[1] = seen;
    if (pair[1].distance < pair[0].distance) std::swap(pair[0], pair[1]);
  }
};

// Keeps the nearest vehicle whose centre is in each lane. In a LocalView, one that only reaches or
// drifts into a lane takes its place.
struct LaneOccupants {
  std::array<Detection, 3> ahead, behind;
  // These are two lanes away, behind and ahead on the right and then on the left.
  std::array<Detection, 4> far_lanes;

  void add_far(const Vehicle& ego, const Vehicle& other, const Pose& pose, float range) {
    const float width = ego.place.lane_width;
    if (std::abs(std::abs(pose.at.y) - 2 * width) >= width / 2) return;
    const Detection seen = Detection::parallel(ego, other, pose);
    Detection& nearest = far_lanes[2 * (pose.at.y > 0) + (pose.at.x >= 0)];
    if (pose.heading.x > kParallel && seen.distance < min(nearest.distance, range)) nearest = seen;
  }

  void add(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    const float lane = pose.at.y * (1 / ego.place.lane_width) + 1.5f;
    if (lane < 0 || lane >= 3 || pose.heading.x <= kParallel) return;
    const Detection seen = Detection::parallel(ego, other, pose);
    Detection& nearest = (pose.at.x >= 0 ? ahead : behind)[int(lane)];
    if (seen.distance < nearest.distance) nearest = seen;
  }
};

// Adds a uniform error with this standard deviation to each distance and each speed.
template <size_t Count>
void add_noise(std::array<Detection, Count>& detections, float deviation, Random& random) {
  const auto error = [&] { return std::sqrt(12.f) * deviation * (random.uniform() - 0.5f); };
  for (Detection& seen : detections) {
    if (!seen) continue;
    seen.distance += error();
    seen.speed_error = max(error(), -seen.vehicle->speed);
  }
}

struct Sensors {
  float range;
  float setback;  // Buildings stand this far back from both of two crossing lanes.

  // Returns whether crossing traffic is visible. The line of sight has to pass the building's
  // corner.
  bool visible(Vec point) const {
    const float x = max(point.x, 0.f), y = std::abs(point.y);
    return point.dot(point) <= square(range) && x * y <= setback * (x + y);
  }

  void limit(const std::array<Detection, 3>& nearest, std::array<Detection, 3>& sensed) const {
    for (int lane : {kRight, kOwn, kLeft})
      sensed[lane] = nearest[lane].distance <= range ? nearest[lane] : Detection{};
  }

  // Drops the occupants that are out of range, or that `sensed` already has.
  void keep_others(std::array<Detection, 3>& occupants,
                   const std::array<Detection, 3>& sensed) const {
    for (int lane : {kRight, kOwn, kLeft}) {
      Detection& one = occupants[lane];
      if (one.distance > range || one.vehicle == sensed[lane].vehicle) one = {};
    }
  }
};

// Measures where two paths cross: how far each vehicle has to go to enter the other's way, and to
// clear it.
struct Conflict {
  float enter, clear, other_enter, other_clear;
  float other_limit;  // A bend holds the other to this speed.

  Conflict() = default;
  Conflict(const Vehicle& ego, const Detection& seen) {
    const VehicleSpec& other = seen.vehicle->spec;
    const float point = seen.pose.at.x + seen.distance * seen.pose.heading.x;
    const float own = (ego.spec.length + other.width) / 2 + spread_of(ego, *seen.vehicle);
    const float its = (other.length + ego.spec.width) / 2 + spread_of(*seen.vehicle, ego);
    other_limit = seen.vehicle->route.bend_speed();
    enter = point - own, clear = point + own;
    other_enter = seen.distance - its, other_clear = seen.distance + its;
  }
};

}  // namespace volley::traffic

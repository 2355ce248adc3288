// The vehicles around one vehicle. In each direction the nearest hides those behind it.
#pragma once

#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

constexpr float kParallel = 0.7f;  // the cosine of the angle from which traffic is crossing

// Another vehicle, in the frame of the observer's lane with the observer at x = 0.
struct Seen {
  const Vehicle* vehicle = nullptr;
  Pose pose;
  float distance = kFar;  // between bumpers, or for crossing traffic from its centre to our lane

  explicit operator bool() const { return vehicle; }
  static Seen parallel(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    return {&other, pose, std::abs(pose.at.x) - (ego.build.length + other.build.length) / 2};
  }

  float speed() const { return vehicle->speed * pose.heading.x; }
  float drift() const { return vehicle->speed * pose.heading.y; }
  float half_span() const {
    return Box{pose, vehicle->build.length, vehicle->build.width}.reach({0, 1});
  }
  // A bit for each of three lanes, the first with its middle at y = `first`, that it is in or is
  // drifting into.
  unsigned lanes(float first, float width) const {
    constexpr float kForesight = 0.8f, kIntrusion = 0.2f;  // seconds, metres
    const float sweep = drift() * (kForesight / 2), y = pose.at.y + sweep - first;
    const float reach = half_span() + std::abs(sweep) + width / 2 - kIntrusion;
    return (std::abs(y) < reach) | (std::abs(y - width) < reach) << 1 |
           (std::abs(y - 2 * width) < reach) << 2;
  }
  // The room between the two vehicles' sides. It is negative if one is in the other's way.
  float beside(const Vehicle& ego) const {
    return std::abs(pose.at.y - ego.place.offset) - half_span() - ego.half_span();
  }
};

struct View {
  std::array<Seen, 3> ahead, behind;  // by `Lane`
  std::array<Seen, 4> crossing;       // the next two from the right, then from the left

  void add(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    if (pose.heading.x > kParallel) {
      add_parallel(Seen::parallel(ego, other, pose), ego.place.lane_width);
    } else if (crosses(pose)) {
      add_crossing(ego, {&other, pose});
    }
  }

  static bool crosses(const Pose& pose) { return std::abs(pose.heading.x) <= kParallel; }

 private:
  void add_parallel(const Seen& seen, float width) {
    auto& row = seen.pose.at.x >= 0 ? ahead : behind;
    const unsigned nearer = (seen.distance < row[kRight].distance) |
                            (seen.distance < row[kOwn].distance) << 1 |
                            (seen.distance < row[kLeft].distance) << 2;
    if (!nearer) return;
    for (unsigned lanes = nearer & seen.lanes(-width, width); lanes; lanes &= lanes - 1) {
      row[__builtin_ctz(lanes)] = seen;
    }
  }

  void add_crossing(const Vehicle& ego, Seen seen) {
    seen.distance = -seen.pose.at.y / seen.pose.heading.y;
    const float margin = ego.place.lane_width / 2;
    if (seen.distance < -seen.vehicle->build.length / 2 - margin) return;
    if (seen.pose.at.x < -ego.build.length / 2 - margin) return;
    Seen* pair = &crossing[seen.pose.heading.y > 0 ? 0 : 2];
    if (seen.distance < pair[1].distance) pair[1] = seen;
    if (pair[1].distance < pair[0].distance) std::swap(pair[0], pair[1]);
  }
};

struct Sensors {
  float range;
  float clearing;  // buildings stand this far back from both of two crossing lanes

  // Of crossing traffic. The line of sight has to pass the building's corner.
  bool reach(Vec point) const {
    const float x = std::max(point.x, 0.f), y = std::abs(point.y);
    return point.dot(point) <= square(range) && x * y <= clearing * (x + y);
  }

  void limit(const std::array<Seen, 3>& nearest, std::array<Seen, 3>& sensed) const {
    for (int lane : {kRight, kOwn, kLeft})
      sensed[lane] = nearest[lane].distance <= range ? nearest[lane] : Seen{};
  }
};

// Where two paths cross: how far each vehicle has to go to enter the other's way, and to clear it.
struct Conflict {
  float enter, clear, other_enter, other_clear;

  Conflict(const Vehicle& ego, const Seen& seen) {
    const Build& other = seen.vehicle->build;
    const float point = seen.pose.at.x + seen.distance * seen.pose.heading.x;
    const float own = (ego.build.length + other.width) / 2;
    const float its = (other.length + ego.build.width) / 2;
    enter = point - own, clear = point + own;
    other_enter = seen.distance - its, other_clear = seen.distance + its;
  }
};

}  // namespace volley::traffic

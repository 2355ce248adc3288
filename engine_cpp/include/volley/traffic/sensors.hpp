// The vehicles around one vehicle. In each direction the nearest hides those behind it.
#pragma once

#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

// Another vehicle, in the frame of the observer's lane with the observer at x = 0.
struct Seen {
  const Vehicle* vehicle = nullptr;
  Pose pose;
  float distance = kFar;  // between bumpers, or for crossing traffic from its centre to our lane

  explicit operator bool() const { return vehicle; }
  float speed() const { return vehicle->speed * pose.heading.x; }
  float drift() const { return vehicle->speed * pose.heading.y; }
  float half_span() const {
    return Box{pose, vehicle->build.length, vehicle->build.width}.reach({0, 1});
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
      add_parallel(ego, {&other, pose});
    } else if (pose.heading.x > -kParallel) {
      add_crossing(ego, {&other, pose});
    }
  }

  // What sensors make of it. Buildings stand `clearing` metres back from both of crossing lanes.
  View within(float range, float clearing) const {
    View view = *this;
    for (auto* row : {&view.ahead, &view.behind}) {
      for (Seen& seen : *row) {
        if (seen.distance > range) seen = {};
      }
    }
    for (Seen& seen : view.crossing) {
      const float x = std::max(seen.pose.at.x, 0.f), y = std::abs(seen.pose.at.y);
      if (square(x) + square(y) > square(range) || x * y > clearing * (x + y)) seen = {};
    }
    return view;
  }

 private:
  static constexpr float kParallel = 0.7f;   // the cosine of 45 degrees
  static constexpr float kForesight = 0.8f;  // seconds: a vehicle counts where it is drifting to
  static constexpr float kIntrusion = 0.2f;

  void add_parallel(const Vehicle& ego, Seen seen) {
    seen.distance = std::abs(seen.pose.at.x) - (ego.build.length + seen.vehicle->build.length) / 2;
    const float sweep = seen.drift() * kForesight / 2, middle = seen.pose.at.y + sweep;
    const float width = ego.place.lane_width;
    const float reach = seen.half_span() + std::abs(sweep) + width / 2 - kIntrusion;
    auto& row = seen.pose.at.x >= 0 ? ahead : behind;
    for (int lane : {kRight, kOwn, kLeft}) {
      const bool inside = std::abs(middle - float(lane - kOwn) * width) < reach;
      if (inside & (seen.distance < row[lane].distance)) row[lane] = seen;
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

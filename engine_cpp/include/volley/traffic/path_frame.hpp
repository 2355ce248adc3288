// How a controlled vehicle sees the others on a real network, where a heading does not tell who
// will cross its path. A PathFrame owns that path, and the conflicts on it that the other simulator
// has found from the routes, at this decision and the last few.
#pragma once

#include <deque>

#include "volley/traffic/radio.hpp"
#include "volley/traffic/sensors.hpp"

namespace volley::traffic {

class PathFrame {
 public:
  // Starts the decision at `tick`. `lane` has the points of the lane's middle, behind and ahead of
  // the vehicle.
  void move_to(const Vehicle& ego, const std::vector<Vec>& lane, int tick) {
    if (tick_ >= 0 && tick > tick_) earlier_.push_back({tick_, std::move(conflicts_)});
    while (earlier_.size() > 1 && earlier_[1].tick <= tick - Radio::kMaxDelay - Radio::kMemory)
      earlier_.pop_front();
    const float travelled = lane_(ego.pose).at.x;
    for (Decision& decision : earlier_) {
      for (Meeting& one : decision.conflicts) one.distances.x -= travelled;
    }
    lane_ = FrenetFrame(lane), spec_ = ego.spec, lane_width_ = ego.place.lane_width, tick_ = tick;
    lane_.start_at(ego.pose.at);
    conflicts_.clear();
  }

  // Notes that two paths meet `own` metres before our front and `its` before the other's. It comes
  // from the right if `side` is 1, and from the left if that is -1.
  void add_conflict(const Vehicle& other, float own, float its, float side) {
    const float margin = lane_width_ / 2;
    const bool passed = own < -spec_.length - margin || its < -other.spec.length - margin;
    // The two are leader and follower once either is where their lanes merge, and for as long as
    // the other is still in our lane before that point.
    const Pose seen = lane_(other.pose);
    const bool in_line = min(own, its) < 0 || (std::abs(seen.at.y) < margin && seen.at.x < own);
    if (passed || (in_line && seen.heading.x > kParallel)) return;
    const Vec centres{own + spec_.length / 2, its + other.spec.length / 2};
    conflicts_.push_back({other.id, other.pose, centres, side});
  }

  // Maps the pose of a vehicle as if the lane were straight, and as if a path that meets it did so
  // at a right angle.
  Pose operator()(const Pose& pose, int id) const { return straightened(pose, id, conflicts_); }

  // Does the same for a pose from a message. It uses the conflicts from before that was sent,
  // since the present ones would tell where the sender is now, and where it is going.
  Pose heard(const Pose& pose, int id, float age) const {
    const int sent = tick_ - int(std::lround(age / kTick));
    if (sent == tick_) return (*this)(pose, id);
    for (auto one = earlier_.rbegin(); one != earlier_.rend(); ++one) {
      if (one->tick <= sent) return straightened(pose, id, one->conflicts);
    }
    return straightened(pose, id, {});
  }

 private:
  struct Meeting {
    int id;
    Pose actual;
    Vec distances;  // These run to the point from our centre, and from the other's.
    float side;
  };

  struct Decision {
    int tick;
    std::vector<Meeting> conflicts;
  };

  Pose straightened(const Pose& pose, int id, const std::vector<Meeting>& conflicts) const {
    for (const Meeting& one : conflicts) {
      if (one.id != id) continue;
      // A message is as far off along the sender's path as it is from the sender.
      const float error = (pose.at - one.actual.at).dot(one.actual.heading);
      return {{one.distances.x, one.side * (error - one.distances.y)}, {0, one.side}};
    }
    Pose seen = lane_(pose);
    // Any other at an angle matters only while it is in the lane, as one that turns off still is.
    // Elsewhere it counts as oncoming, which nothing heeds.
    if (LocalView::crosses(seen) && std::abs(seen.at.y) > lane_width_) seen.heading = {-1, 0};
    return seen;
  }

  FrenetFrame lane_;
  VehicleSpec spec_{};
  float lane_width_ = 0;
  int tick_ = -1;
  std::vector<Meeting> conflicts_;
  std::deque<Decision> earlier_;  // These reach back as far as a message can.
};

}  // namespace volley::traffic

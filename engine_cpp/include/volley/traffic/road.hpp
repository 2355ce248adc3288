// The geometry and markings of a straight one-way road. Its lanes are counted from the right, and
// its origin is on that edge. A road holds no vehicles.
#pragma once

#include "volley/traffic/vehicle.hpp"

namespace volley::traffic {

// A vehicle's corner may pass an edge or a solid line by this much.
constexpr float kShoulder = 0.5f;

struct Road {
  StraightFrame frame;
  float length = 0, limit = 0;
  int lanes = 1;
  float solid_until = -kFar;  // Before this, the line between lanes 0 and 1 may not be crossed.
  float ramp_end = kFar;      // Lane 0 ends here.
  float stop_line = kFar;
  bool minor = false;

  static float middle(int lane) { return (float(lane) + 0.5f) * kLaneWidth; }

  Pose at(float along, float across) const {
    return {frame.origin.at + Vec{along, across}.rotated(frame.origin.heading),
            frame.origin.heading};
  }

  Pose to_world(const Pose& own) const {
    return {at(own.at.x, own.at.y).at, own.heading.rotated(frame.origin.heading)};
  }

  int lane_at(Vec point) const {
    return std::clamp(int(point.y * (1 / kLaneWidth)), int(point.x > ramp_end), lanes - 1);
  }

  // Returns whether a box, in the road's frame, is on the road. `lane` is where the vehicle was
  // last, which tells its side of the solid line.
  bool contains(const Box& own, int lane) const {
    if (own.pose.heading.x <= 0) return false;
    const bool in_lane = std::abs(own.pose.at.y - middle(lane)) + own.half_span() < kLaneWidth / 2;
    if (in_lane && (lane > 0 || own.pose.at.x + own.length < ramp_end)) return true;
    for (int index = 0; index < 4; ++index) {
      const Vec corner = own.corner(index);
      const bool divided = corner.x < solid_until;
      const int first = corner.x > ramp_end || (divided && lane > 0);
      const int last = divided && lane == 0 ? 1 : lanes;
      if (corner.y < float(first) * kLaneWidth - kShoulder) return false;
      if (corner.y > float(last) * kLaneWidth + kShoulder) return false;
    }
    return true;
  }

  // Fills in a vehicle's Place from its `pose` in the road's frame.
  void locate(Place& place, const Pose& pose, int lane, float vehicle_length, Signal signal) const {
    const float front = pose.at.x + vehicle_length / 2, rear = front - vehicle_length;
    const auto leads = [&](int to) {
      if (to < 0 || to >= lanes || (to != lane && to + lane == 1 && rear < solid_until)) return 0.f;
      return to == 0 && ramp_end < kFar ? max(ramp_end - front, 0.f) : kFar;
    };
    place.offset = pose.at.y - middle(lane), place.heading = pose.heading;
    place.lane_width = kLaneWidth, place.limit = limit, place.remaining = length - front;
    place.ends = {leads(lane - 1), leads(lane), leads(lane + 1)};
    place.turn = lane == 0 && ramp_end < kFar;
    place.opens = lane < 2 && rear < solid_until ? solid_until - rear : kFar;
    const bool before_line = stop_line < kFar && front <= stop_line;
    place.line = before_line ? stop_line - front : kFar;
    place.signal = before_line ? signal : kPriority;
  }
};

}  // namespace volley::traffic

// A vehicle as a plain value: its specification, its state in its lane, and the kinematic bicycle
// model (Kong et al., 2015) that moves it.
#pragma once

#include <array>
#include <cstdint>

#include "volley/traffic/route.hpp"

namespace volley::traffic {

constexpr float kTick = 0.1f;  // Physics steps and radio messages are this many seconds apart.

enum VehicleType : int8_t { kCar, kTruck, kBus };

struct VehicleSpec {
  float length, width, wheelbase;
  // The speed is in m/s, and the others in m/s².
  float top_speed, acceleration, braking, cornering;
  float turning_radius;  // This is measured at its centre, midway between the axles.
};

constexpr VehicleSpec kSpecs[] = {{4.5f, 1.8f, 2.7f, 45, 2.6f, 7, 3, 4.5f},
                                  {10, 2.5f, 6, 23, 1.2f, 5, 2, 8},
                                  {12, 2.5f, 6.5f, 25, 1.4f, 5, 2, 8.5f}};

constexpr float kMaxDiagonal = 13;  // No vehicle type has a longer diagonal.

enum Signal : int8_t { kPriority, kGiveWay, kGreen, kAmber, kRed };
enum Lane { kRight, kOwn, kLeft };

// Holds what the map, the markings and the signals tell a vehicle. Distances run from its front.
struct Place {
  float offset = 0;   // Its centre is this far to the left of the lane's middle.
  Vec heading{1, 0};  // This is relative to the lane's heading.
  float lane_width = 3.5f, limit = 0;
  std::array<float, 3> ends{0, kFar, 0};  // Each `Lane` leads this far, or 0 if it is barred.
  float opens = kFar;                     // The solid line beside it ends this far ahead.
  int turn = 0;                           // It must change lane to this side, where 1 is left.
  float remaining = 0;                    // Its destination is this far ahead.
  float line = kFar;                      // The next stop line is this far ahead.
  Signal signal = kPriority;
};

// Holds a driver's inputs, each from -1 to 1 as a share of what the vehicle can do. Positive
// steering is to the left.
struct Controls {
  float pedal = 0, steering = 0;
};

enum TripStatus : int8_t { kDriving, kArrived, kCrashed };

// A policy's own message has numbers from -1 to 1, each rounded to one of a byte's 256 values.
// Other drivers send the value that is nearest to 0.
constexpr int kMaxMessageBytes = 8;
using LearnedMessage = std::array<int8_t, kMaxMessageBytes>;

inline int8_t to_byte(float number) { return int8_t(std::lrint((number + 1) * 127.5f) - 128); }
inline float from_byte(int8_t byte) { return (float(byte) + 0.5f) / 127.5f; }

// Returns the seconds in which a steady acceleration covers a distance.
inline float time_from(float speed, float rate, float distance) {
  return (std::sqrt(square(speed) + 2 * rate * max(distance, 0.f)) - speed) / rate;
}

struct Vehicle {
  Pose pose;
  float speed = 0, acceleration = 0;
  VehicleSpec spec = kSpecs[kCar];
  Controls controls;
  Place place;
  Route route;
  LearnedMessage message{};
  int id = 0;      // Ids start from 0 in each episode.
  int slot = -1;   // This is the index of the agent that controls it, or -1.
  int detour = 0;  // It must change lane to this side, for a reason that it may not know yet.
  VehicleType type = kCar;
  TripStatus status = kDriving;
  bool connected = false, stalled = false;

  Box box_at(const Pose& at) const { return {at, spec.length, spec.width}; }
  Box box() const { return box_at(pose); }
  float top_speed() const { return min(spec.top_speed, place.limit); }
  // Returns its lateral speed.
  float drift() const { return speed * place.heading.y; }
  // Returns half of the width that it takes up across its lane.
  float half_span() const { return box_at({{}, place.heading}).half_span(); }

  float acceleration_at(float pedal) const {
    return pedal * (pedal > 0 ? spec.acceleration : spec.braking);
  }
  float pedal_for(float rate) const {
    return clip(rate / (rate > 0 ? spec.acceleration : spec.braking), -1, 1);
  }

  // Returns the seconds that it needs to cover a distance, if it accelerates at `rate` as far as
  // the speed limit and any bend allow.
  float time_to_cover(float distance, float rate) const {
    const float time = max(time_from(speed, rate, distance), distance / top_speed());
    const float before = route.to_bend();
    if (distance <= before) return time;
    const float slow = route.bend_speed();
    return max(time, 2 * before / (max(speed, slow) + slow) + (distance - before) / slow);
  }

  // A vehicle that turns left gives way to one that it faces.
  bool faces(const Vehicle& other) const { return route.side_of(other.route) == 2; }
  bool turns_left() const { return route.turn > 0; }
  std::optional<Pose> straightened_for(const Vehicle& ego) const {
    return straightened(ego.route, ego.spec.length, route, spec.length);
  }

  // Returns the curvature at full steering: the lock when slow, and else what its cornering allows.
  float curvature_limit() const {
    return spec.cornering / max(square(speed), spec.cornering * spec.turning_radius);
  }

  // Moves it by one tick. It does not reverse, and a governor holds it to the speed limit.
  void advance() {
    const float max_rate = controls.pedal > 0 ? spec.acceleration : spec.braking;
    const float ceiling = max(top_speed(), speed - spec.braking * kTick);
    const float wanted = min(speed + controls.pedal * max_rate * kTick, ceiling);
    const float distance = wanted >= 0 ? (speed + wanted) / 2 * kTick
                                       : square(speed) / (-2 * controls.pedal * max_rate);
    if (controls.steering == 0) {
      pose.at = pose.at + pose.heading * distance;
    } else {
      follow_arc(controls.steering * curvature_limit(), distance);
    }
    acceleration = (max(wanted, 0.f) - speed) * (1 / kTick);
    speed = max(wanted, 0.f);
  }

 private:
  void follow_arc(float curvature, float distance) {
    // The centre moves at the slip angle to the body, along the chord of its arc.
    const float slip = curvature * spec.wheelbase / 2, angle = curvature * distance / 2;
    const float shortened = 1 - square(angle) * (1.f / 6);
    const Vec half_turn{1 - square(angle) / 2, angle * shortened};
    const Vec midway = pose.heading.rotated(half_turn), end = midway.rotated(half_turn);
    pose.at =
        pose.at + midway.rotated({std::sqrt(1 - square(slip)), slip}) * (distance * shortened);
    pose.heading = end * (1.5f - end.dot(end) / 2);  // This keeps the heading's length at 1.
  }
};

// Returns the steady deceleration that sheds a speed within a distance.
inline float braking_needed(float speed, float distance) {
  return square(max(speed, 0.f)) / (2 * max(distance, 0.1f));
}

}  // namespace volley::traffic

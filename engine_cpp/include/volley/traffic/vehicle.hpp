// A vehicle: its build, its place on the road, and the kinematic bicycle model that moves it.
#pragma once

#include <array>
#include <cstdint>

#include "volley/traffic/geometry.hpp"

namespace volley::traffic {

constexpr float kTick = 0.1f;  // seconds of one step of physics, and between two radio messages

enum Kind : int8_t { kCar, kTruck, kBus };

struct Build {
  float length, width, wheelbase;
  float top_speed, acceleration, braking, cornering;  // m/s, then m/s²
  float turning_radius;                               // of its centre, midway between the axles
};

constexpr Build kBuilds[] = {{4.5f, 1.8f, 2.7f, 45, 2.6f, 7, 3, 4.5f},
                             {10, 2.5f, 6, 23, 1.2f, 5, 2, 8},
                             {12, 2.5f, 6.5f, 25, 1.4f, 5, 2, 8.5f}};

constexpr float kLongest = 13;  // no build has a longer diagonal

enum Signal : int8_t { kPriority, kGiveWay, kGreen, kAmber, kRed };
enum Lane { kRight, kOwn, kLeft };

// What the map, the markings and the signals tell a vehicle. Distances run from its front.
struct Place {
  float offset = 0;   // of its centre, to the left of the lane's middle
  Vec heading{1, 0};  // against the lane's
  float lane_width = 3.5f, limit = 0;
  std::array<float, 3> ends{0, kFar, 0};  // how far each `Lane` leads; 0 if it may not be entered
  float opens = kFar;                     // until the solid line beside it ends
  int turn = 0;                           // the side to which it must change lane: 1 is left
  float remaining = 0;                    // to its destination
  float line = kFar;                      // to the next stop line
  Signal signal = kPriority;
};

// Each from -1 to 1, as a share of what the vehicle can do. Positive steering is to the left.
struct Controls {
  float pedal = 0, steering = 0;
};

enum Fate : int8_t { kDriving, kArrived, kCrashed };

struct Vehicle {
  Pose pose;
  float speed = 0, acceleration = 0;
  Build build = kBuilds[kCar];
  Controls controls;
  Place place;
  int id = 0;      // from 0, in each episode
  int slot = -1;   // if an agent controls it
  int detour = 0;  // the side to which it must change lane, for a reason that it may not know yet
  Kind kind = kCar;
  Fate fate = kDriving;
  bool connected = false, stalled = false;

  Box box() const { return {pose, build.length, build.width}; }
  float top_speed() const { return std::min(build.top_speed, place.limit); }
  float drift() const { return speed * place.heading.y; }
  float half_span() const {
    return Box{{{}, place.heading}, build.length, build.width}.reach({0, 1});
  }

  // At full steering: the lock when slow, and else as much as its cornering allows.
  float curvature_limit() const {
    return build.cornering / std::max(square(speed), build.cornering * build.turning_radius);
  }

  // One tick. It does not reverse, and a governor holds it to the speed limit.
  void advance() {
    const float most = controls.pedal > 0 ? build.acceleration : build.braking;
    const float ceiling = std::max(top_speed(), speed - build.braking * kTick);
    const float wanted = std::min(speed + controls.pedal * most * kTick, ceiling);
    const float distance =
        wanted >= 0 ? (speed + wanted) / 2 * kTick : square(speed) / (-2 * controls.pedal * most);
    if (controls.steering == 0) {
      pose.at = pose.at + pose.heading * distance;
    } else {
      follow_arc(controls.steering * curvature_limit(), distance);
    }
    acceleration = (std::max(wanted, 0.f) - speed) * (1 / kTick);
    speed = std::max(wanted, 0.f);
  }

 private:
  void follow_arc(float curvature, float distance) {
    // The centre moves at the slip angle to the body, along the chord of its arc.
    const float slip = curvature * build.wheelbase / 2, angle = curvature * distance / 2;
    const float shortened = 1 - square(angle) * (1.f / 6);
    const Vec half_turn{1 - square(angle) / 2, angle * shortened};
    const Vec midway = pose.heading.turned(half_turn), end = midway.turned(half_turn);
    pose.at = pose.at + midway.turned({std::sqrt(1 - square(slip)), slip}) * (distance * shortened);
    pose.heading = end * (1.5f - end.dot(end) / 2);  // keeps its length at 1
  }
};

// The steady deceleration that sheds a speed within a distance.
inline float braking_needed(float speed, float distance) {
  return square(std::max(speed, 0.f)) / (2 * std::max(distance, 0.1f));
}

}  // namespace volley::traffic

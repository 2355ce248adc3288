// The routes through the junction: straight on, or round a bend to the right or left. A vehicle
// steers relative to its lane, which carries it round the bend. This file maps a route onto the
// plane, and says where two routes meet.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "volley/traffic/geometry.hpp"

namespace volley::traffic {

constexpr float kLaneWidth = 3.5f;
constexpr float kJunctionCentre = 100;  // Each road reaches the junction's centre after this far.

struct Route {
  // A bend starts this far before the centre, and ends this far after it.
  static constexpr float kBendReach = 7.75f, kBendStart = kJunctionCentre - kBendReach;

  int8_t road = 0;  // The roads are counted anticlockwise.
  int8_t turn = 0;  // This is 1 for left and -1 for right.
  float along = 0;  // The vehicle's centre has come this far.

  float radius() const { return kBendReach + float(turn) * kLaneWidth / 2; }
  float bend_length() const { return turn ? radius() * float(M_PI / 2) : 2 * kBendReach; }
  // Returns how far the vehicle is beyond the bend's end, which compares routes with one exit.
  float beyond_bend() const { return along - kBendStart - bend_length(); }
  // Returns the speed at which its bend gives 3 m/s² of cornering.
  float bend_speed() const { return turn ? std::sqrt(3 * radius()) : kFar; }
  // Returns the distance to a bend, which is 0 within it.
  float to_bend() const { return turn && beyond_bend() < 0 ? max(kBendStart - along, 0.f) : kFar; }
  // Returns 1 if the other comes from the right, 2 if it is oncoming, and 3 if from the left.
  int side_of(const Route& other) const { return (other.road - road) & 3; }

  // Maps a pose on the route, taken as straight, to where it lies in the frame of its road.
  Pose bent(const Pose& pose) const {
    if (!turn || pose.at.x <= kBendStart) return pose;
    const float arc = min(pose.at.x - kBendStart, bend_length());
    const float signed_radius = float(turn) * radius(), angle = arc / signed_radius;
    const Vec tangent{std::cos(angle), std::sin(angle)};
    const Vec centre{kBendStart, kLaneWidth / 2 + signed_radius};
    const Vec from_centre{pose.at.x - kBendStart - arc, pose.at.y - centre.y};
    return {centre + from_centre.rotated(tangent), pose.heading.rotated(tangent)};
  }
};

// Holds the stretch of a route on which a vehicle is in the way of another route.
struct ConflictZone {
  float middle = kFar;
  float spread = 0;  // Each half is this much longer than where straight routes cross.

  explicit operator bool() const { return middle < kFar; }

  static const ConflictZone& of(const Route& own, const Route& other) {
    static const auto table = [] {
      std::array<ConflictZone, 36> zones;
      for (int i = 0; i < 36; ++i) zones[i] = measure(i / 12 - 1, i / 3 % 4, i % 3 - 1);
      return zones;
    }();
    return table[(own.turn + 1) * 12 + own.side_of(other) * 3 + other.turn + 1];
  }

 private:
  // Finds the points of one route's middle that lie close to the other's.
  static ConflictZone measure(int turn, int side, int other_turn) {
    constexpr float kClose = 2.8f, kStep = 0.25f, kHalfVehicle = 1.25f;
    const auto points = [](int its_turn, int quarters, float beyond) {
      std::vector<Vec> found;
      for (Route route{0, int8_t(its_turn), Route::kBendStart}; route.beyond_bend() <= beyond;
           route.along += kStep) {
        Vec point = route.bent({{route.along, kLaneWidth / 2}}).at;
        point = point - Vec{kJunctionCentre, kLaneWidth};
        for (int i = 0; i < quarters; ++i) point = point.left();
        found.push_back(point);
      }
      return found;
    };
    // Routes that join stay close for ever, so the zone ends where one vehicle follows the other.
    const std::vector<Vec> own = points(turn, 0, -2), other = points(other_turn, side, 5);
    float first = kFar, last = kFar;
    for (size_t i = 0; i < own.size(); ++i) {
      const auto close = [&](Vec at) { return (at - own[i]).dot(at - own[i]) < square(kClose); };
      if (std::none_of(other.begin(), other.end(), close)) continue;
      last = Route::kBendStart + float(i) * kStep, first = min(first, last);
    }
    const float spread = turn || other_turn ? (last - first) / 2 - kHalfVehicle : 0;
    return {(first + last) / 2, max(spread, 0.f)};
  }
};

// Returns another vehicle's pose as if both routes were straight: in line with the observer if one
// follows the other, at a right angle if they cross, and nothing if they never meet.
inline std::optional<Pose> straightened(const Route& own, float own_length, const Route& other,
                                        float other_length) {
  const int side = own.side_of(other);
  if (side == 0) {
    constexpr float kParted = Route::kBendStart + 8;
    const bool parted = max(own.along - own_length / 2, other.along - other_length / 2) > kParted;
    if (own.turn != other.turn && parted) return {};
    return Pose{{other.along - own.along, 0}};
  }
  const ConflictZone &ours = ConflictZone::of(own, other), &its = ConflictZone::of(other, own);
  if (!ours || !its) return {};
  if (((side + other.turn - own.turn) & 3) == 0) {
    const float ahead = other.beyond_bend() - own.beyond_bend();
    const bool joined = ahead > 0 ? other.along + other_length / 2 > its.middle
                                  : own.along + own_length / 2 > ours.middle;
    if (joined) return Pose{{ahead, 0}};
  }
  const float sign = side == 1 ? 1 : -1;
  return Pose{{ours.middle - own.along, sign * (other.along - its.middle)}, {0, sign}};
}

}  // namespace volley::traffic

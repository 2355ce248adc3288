// Tests that the shield keeps a reckless driver out of crashes, and leaves safe controls alone.
#include "check.hpp"
#include "traffic/vehicles.hpp"
#include "volley/traffic/shield.hpp"

namespace volley::traffic {
namespace {

constexpr float kDecision = 3 * kTick;

// Drives `ego` along the x axis with the shield. Returns whether it touches `other` at any time.
bool touches(Vehicle& ego, Vehicle& other, Controls wanted, float line = kFar,
             float leader_braking = kFar) {
  Hazards hazards;
  bool touched = false;
  for (int tick = 0; tick < 120; ++tick) {
    ego.place.offset = ego.pose.at.y, ego.place.heading = ego.pose.heading;
    const float to_line = line - ego.pose.at.x - ego.spec.length / 2;
    ego.place.line = line < kFar && to_line >= 0 ? to_line : kFar;
    if (tick % 3 == 0) {
      LocalView view;
      LaneOccupants occupants;
      const Pose pose = StraightFrame{{{ego.pose.at.x, 0}}}(other.pose);
      view.add(ego, other, pose), occupants.add_far(ego, other, pose, 80);
      hazards.sense(ego, view, kDecision);
      const SafeControls safe(ego, view, occupants, hazards, kDecision, leader_braking);
      ego.controls = safe.nearest(ego, wanted);
    }
    ego.advance(), other.advance();
    touched |= overlap(ego.box(), other.box());
  }
  return touched;
}

TEST(at_full_throttle_it_stops_just_behind_a_leader_that_brakes_as_hard_as_assumed) {
  for (VehicleType type : {kCar, kTruck, kBus}) {
    for (float braking : {7.f, 5.f}) {
      for (int rounds : {0, 3}) {  // In these it first closes up as far as it may.
        Vehicle ego = placed(type, {}, 20), leader = placed(kCar, {45, 0}, 20);
        for (int i = 0; i < rounds; ++i) CHECK(!touches(ego, leader, {1, 0}, kFar, braking));
        leader.controls.pedal = leader.pedal_for(-braking);
        CHECK(!touches(ego, leader, {1, 0}, kFar, braking));
        const float gap = leader.pose.at.x - ego.pose.at.x - (ego.spec.length + 4.5f) / 2;
        CHECK(ego.speed < 0.5f && gap < 1.5f);
      }
    }
  }
}

TEST(at_full_lock_it_stays_on_the_road_and_off_a_neighbour) {
  for (VehicleType type : {kCar, kBus}) {
    for (float speed : {3.f, 10.f, 24.f}) {
      Vehicle ego = placed(type, {}, speed), beside = placed(kCar, {1, kLaneWidth}, speed);
      CHECK(!touches(ego, beside, {0, -1}));
      CHECK(ego.pose.at.y < -0.2f && ego.pose.at.y - ego.spec.width / 2 > -kLaneWidth / 2 - 0.1f);
      ego = placed(type, {}, speed), beside = placed(kCar, {1, kLaneWidth}, speed);
      ego.place.ends[kLeft] = kFar;
      CHECK(!touches(ego, beside, {0, 1}));
    }
  }
}

TEST(it_leaves_the_next_lane_to_a_vehicle_abreast_beyond_it_but_not_to_one_far_ahead) {
  for (float ahead : {2.f, 30.f}) {
    Vehicle ego = placed(kCar, {}, 20), beyond = placed(kCar, {ahead, -2 * kLaneWidth}, 20);
    ego.place.ends[kRight] = kFar;
    CHECK(!touches(ego, beyond, {0, -1}));
    CHECK((ego.pose.at.y < -kLaneWidth / 2) == (ahead > 10));
  }
}

TEST(it_gives_way_to_crossing_traffic_whenever_that_comes_and_then_drives_on) {
  for (float pedal : {0.f, 1.f}) {
    for (float away = 20; away < 90; away += 2) {
      Vehicle ego = placed(kCar, {}, 12), other = placed(kTruck, {50, -away}, 14, {0, 1});
      ego.place.signal = kGiveWay, ego.place.limit = 14;
      CHECK(!touches(ego, other, {pedal, 0}, 46));
      CHECK(pedal == 0 || ego.pose.at.x > 100);
    }
  }
}

TEST(safe_controls_pass_unchanged) {
  const Vehicle ego = placed(kCar, {}, 20), leader = placed(kCar, {40, 0}, 20);
  LocalView view;
  view.add(ego, leader, leader.pose);
  const Controls applied = SafeControls(ego, view, {}, {}, kDecision).nearest(ego, {0.7f, -0.2f});
  CHECK(applied.pedal == 0.7f && applied.steering == -0.2f);
}

}  // namespace
}  // namespace volley::traffic

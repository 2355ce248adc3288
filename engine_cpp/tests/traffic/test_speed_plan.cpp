// Tests the plan for crossing a junction, by following it with no shield.
#include "check.hpp"
#include "traffic/vehicles.hpp"
#include "volley/traffic/speed_plan.hpp"

namespace volley::traffic {
namespace {

constexpr float kDecision = 3 * kTick, kLimit = 14, kCrossing = 90;

struct Approach {
  bool touched = false, held = false;
  float crossing_speed = 0;
};

// Drives along the x axis, towards a truck that starts `away` metres from where their paths cross.
Approach follow_plan(VehicleType type, Signal signal, float away, bool to_all) {
  Vehicle ego = placed(type, {}, kLimit);
  Vehicle other = placed(kTruck, {kCrossing, -away}, kLimit, {0, 1});
  ego.place.signal = signal, ego.place.limit = kLimit;
  Hazards hazards;
  Approach result;
  for (int tick = 0; tick < 150; ++tick) {
    const float to_line = kCrossing - 4 - ego.pose.at.x - ego.spec.length / 2;
    ego.place.line = to_line >= 0 ? to_line : kFar;
    if (tick % 3 == 0) {
      LocalView view;
      view.add(ego, other, StraightFrame{ego.pose}(other.pose));
      hazards.sense(ego, view, kDecision);
      const SpeedPlan plan(ego, hazards, to_all);
      ego.controls.pedal = plan.pedal(kDecision), result.held |= plan.hold() > 0;
    }
    ego.advance(), other.advance();
    result.touched |= overlap(ego.box(), other.box());
    if (ego.pose.at.x < kCrossing) result.crossing_speed = ego.speed;
  }
  return result;
}

TEST(a_vehicle_that_knows_of_crossing_traffic_early_passes_it_at_speed) {
  for (VehicleType type : {kCar, kBus}) {
    for (float away = 50; away < 130; away += 2) {
      const Approach approach = follow_plan(type, kGiveWay, away, false);
      CHECK(!approach.touched);
      CHECK(approach.crossing_speed > (type == kCar ? 13 : 10));
      CHECK(!approach.held || std::abs(away - kCrossing) < 20);
    }
  }
}

TEST(a_vehicle_with_priority_holds_back_only_in_the_plan_that_avoids_everyone) {
  const Approach courteous = follow_plan(kCar, kPriority, kCrossing, true);
  CHECK(courteous.held && !courteous.touched);
  Vehicle ego = placed(kCar, {}, kLimit), other = placed(kCar, {60, -60}, kLimit, {0, 1});
  ego.place.limit = kLimit, ego.place.line = 54;
  LocalView view;
  view.add(ego, other, other.pose);
  Hazards hazards;
  hazards.sense(ego, view, kDecision);
  CHECK(SpeedPlan(ego, hazards, false).pedal(kDecision) == 1);
  CHECK(SpeedPlan(ego, hazards, true).pedal(kDecision) < 0);
}

}  // namespace
}  // namespace volley::traffic

// The rule-based driver, of background traffic and of the baseline. It follows by the intelligent
// driver model (IDM; Treiber et al., 2000), changes lane by MOBIL (Kesting et al., 2007), and
// crosses junctions by gap acceptance. A Driver owns only the lane change that it has begun.
#pragma once

#include <utility>

#include "volley/traffic/sensors.hpp"

namespace volley::traffic {

// Holds a driving style. Units are metres and seconds. Python has the same fields in the same
// order, under the names that `volley eval --json` prints (see bindings/traffic.cpp).
struct DriverParams {
  float speed_factor = 1;      // The desired speed is this multiple of the highest allowed.
  float headway = 1.2f;        // This is IDM's desired time gap.
  float min_gap = 2;           // This is IDM's gap at a standstill.
  float accel_factor = 0.7f;   // IDM's acceleration is this multiple of the vehicle's highest.
  float comfort_decel = 2;     // This is IDM's comfortable deceleration.
  float politeness = 0.3f;     // This is MOBIL's weight on the followers' accelerations.
  float threshold = 0.3f;      // A lane change must gain this much acceleration.
  float safe_decel = 3;        // A lane change may force this deceleration on anyone.
  float merge_decel = 1;       // It brakes this hard to line up with a gap that it needs.
  float yield_decel = 0;       // It brakes this hard to leave a gap for a vehicle that needs one.
  float lateral_speed = 1.3f;  // It changes lane at this speed.
  float crossing_gap = 1.2f;   // It keeps this many seconds between itself and crossing traffic.
  float sight_distance = 6;    // It trusts what it sees from this far before a give-way line.
};

// Computes IDM's acceleration from a vehicle's speed, its gap, and its leader's speed.
class Idm {
 public:
  Idm(const DriverParams& params, const Vehicle& vehicle)
      : params_(params),
        max_accel_(params.accel_factor * vehicle.spec.acceleration),
        inverse_speed_(1 / (params.speed_factor * vehicle.top_speed())),
        braking_factor_(0.5f / std::sqrt(max_accel_ * params.comfort_decel)) {}

  float operator()(float speed, float gap, float leader_speed) const {
    const float dynamic = speed * (params_.headway + (speed - leader_speed) * braking_factor_);
    const float wanted = params_.min_gap + max(dynamic, 0.f);
    return max_accel_ *
           (1 - square(square(speed * inverse_speed_)) - square(wanted / max(gap, 0.01f)));
  }

 private:
  const DriverParams& params_;
  float max_accel_, inverse_speed_, braking_factor_;
};

class Driver {
 public:
  bool changing_lane() const { return target_ != kOwn; }
  // Ends the lane change at once, and returns its side, where 1 is left.
  int finish_lane_change() { return std::exchange(target_, kOwn) - kOwn; }

  // Returns the controls for the next `seconds`. Unless it `may_change_lane`, it begins no lane
  // change, and needs no view behind.
  Controls drive(const DriverParams& params, const Vehicle& ego, const LocalView& view,
                 float seconds, bool may_change_lane = true) {
    const Situation now{params, ego, view, Idm(params, ego)};
    if (std::abs(ego.place.offset - offset_) > ego.place.lane_width / 2) target_ = kOwn;
    offset_ = ego.place.offset;
    if (target_ == kOwn) {
      const bool settled = std::abs(offset_) < kSettled || ego.speed < kCrawling;
      if (may_change_lane && settled) target_ = now.best_lane();
    } else if (std::abs(offset_) < kCommitted && !now.safe(target_, 2 * params.safe_decel)) {
      target_ = kOwn;
    }
    const float wanted =
        std::min({now.following(target_), now.zipper_merge(target_), now.at_junction()});
    return {ego.pedal_for(wanted), now.steering(target_, seconds)};
  }

 private:
  // These are offsets from the lane's middle.
  static constexpr float kSettled = 0.5f, kCommitted = 1;
  static constexpr float kDeadEndMargin = 12;  // It leaves this room to pull out of a dead end.
  static constexpr float kMaxSine = 0.35f;     // This limits its angle to the lane.
  static constexpr float kPassing = 3;   // It would rather pass a vehicle this many m/s slower.
  static constexpr float kCrawling = 1;  // Below this many m/s, it cannot reach the middle.
  static constexpr float kMandatoryBias = 4;  // This is MOBIL's bias out of a dead end.

  // Evaluates the driver's rules at one moment. Unless a rule says otherwise, it returns the
  // highest acceleration that it allows.
  struct Situation {
    const DriverParams& params;
    const Vehicle& ego;
    const LocalView& view;
    Idm idm;

    float stop_within(float distance) const { return idm(ego.speed, distance + params.min_gap, 0); }

    float follow(const Detection& leader) const {
      return idm(ego.speed, leader.distance, leader ? leader.speed() : ego.speed);
    }

    // Returns the distance to a lane's end, or to a stalled vehicle in it.
    float dead_end(int lane) const {
      const Detection& leader = view.ahead[lane];
      return min(ego.place.ends[lane], leader && leader.vehicle->stalled ? leader.distance : kFar);
    }

    // Returns whether a change to `lane` meets MOBIL's safety criterion.
    bool safe(int lane, float safe_decel) const {
      const Detection &leader = view.ahead[lane], &follower = view.behind[lane];
      if (ego.place.ends[lane] <= 0 || min(leader.distance, follower.distance) < 0.5f) return false;
      if (follow(leader) < -safe_decel) return false;
      return !follower || idm(follower.speed(), follower.distance, ego.speed) > -safe_decel;
    }

    // Returns the acceleration that a lane's follower loses by being behind this vehicle instead of
    // the next one.
    float follower_loss(int lane) const {
      const Detection &leader = view.ahead[lane], &follower = view.behind[lane];
      if (!follower) return 0;
      const float speed = follower.speed(), gap = follower.distance;
      return idm(speed, gap + ego.spec.length + leader.distance, leader ? leader.speed() : speed) -
             idm(speed, gap, ego.speed);
    }

    // Returns the lane that MOBIL's incentive criterion prefers.
    int best_lane() const {
      int best = kOwn;
      float top = params.threshold;
      for (int lane : {kLeft, kRight}) {
        const bool needed = lane - kOwn == ego.place.turn;
        if (!needed && dead_end(lane) < min(dead_end(kOwn), kFar / 2)) continue;
        if (!safe(lane, params.safe_decel)) continue;
        const float gain = follow(view.ahead[lane]) - follow(view.ahead[kOwn]) +
                           params.politeness * (follower_loss(kOwn) - follower_loss(lane)) +
                           (needed || dead_end(kOwn) < dead_end(lane) ? kMandatoryBias : 0);
        if (gain > top) top = gain, best = lane;
      }
      return best;
    }

    float following(int target) const {
      float wanted = follow(view.ahead[target]);
      if (dead_end(target) < kFar / 2) {
        wanted = min(wanted, stop_within(dead_end(target) - kDeadEndMargin));
      }
      // Until its nose is out of another lane, what lies ahead there is in its way too.
      const float nose = ego.place.offset + ego.place.heading.y * ego.spec.length / 2;
      for (int lane : {kRight, kOwn, kLeft}) {
        const Detection& leader = view.ahead[lane];
        if (lane == target || !leader) continue;
        const float apart = std::abs(leader.pose.at.y - nose) - leader.half_span();
        if (apart < ego.spec.width / 2 + 0.2f) wanted = min(wanted, follow(leader));
      }
      if (target != kOwn && ego.place.ends[kOwn] < kFar / 2) {
        const float left_to_cross = ego.place.lane_width - std::abs(nose);
        const float run = ego.speed * (left_to_cross / params.lateral_speed + 0.5f);
        if (run > ego.place.ends[kOwn]) wanted = min(wanted, stop_within(ego.place.ends[kOwn]));
      }
      return wanted;
    }

    // Where a lane ends, those in it line up with a gap beside them, and the others leave one.
    float zipper_merge(int target) const {
      if (target != kOwn) return kFar;
      const int side = kOwn + ego.place.turn;
      if (side != kOwn && ego.place.ends[side] > 0) {
        const Detection& leader = view.ahead[side];
        if (leader && leader.speed() > ego.speed - kPassing)
          return max(follow(leader), -params.merge_decel);
      }
      float wanted = kFar;
      if (params.yield_decel == 0) return wanted;
      for (int lane : {kRight, kLeft}) {
        const Detection& leader = view.ahead[lane];
        if (!leader || ego.place.ends[lane] <= 0 || leader.vehicle->stalled) continue;
        if (ego.place.ends[lane] >= ego.place.ends[kOwn] && leader.speed() > kPassing) continue;
        if (const float yielding = follow(leader); yielding > -params.yield_decel) {
          wanted = min(wanted, yielding);
        }
      }
      return wanted;
    }

    // Returns the seconds that it needs to cover a distance, if it drives on.
    float time_for(float distance) const {
      return ego.time_to_cover(distance, min(params.accel_factor, 1.f) * ego.spec.acceleration);
    }

    float at_junction() const {
      const Place& place = ego.place;
      if (place.line == kFar && !view.crossing[0] && !view.crossing[2] && !view.crossing[4])
        return kFar;
      const float needed = braking_needed(ego.speed, place.line);
      const bool can_stop = place.line < kFar / 2 && needed < ego.spec.braking;
      const bool minor = can_stop && place.signal == kGiveWay;
      bool waits = (can_stop && place.signal == kRed) ||
                   (minor && place.line > params.sight_distance) ||
                   (can_stop && place.signal == kAmber && needed < 0.6f * ego.spec.braking);
      float wanted = kFar;
      for (const Detection& seen : view.crossing) {
        if (!seen) continue;
        const Conflict conflict(ego, seen);
        const bool yields = ego.faces(*seen.vehicle) ? can_stop && ego.turns_left() : minor;
        const float speed = max(seen.ground_speed(), 0.1f);
        const float gone = conflict.other_clear / min(speed, conflict.other_limit);
        const float margin = yields ? params.crossing_gap : params.crossing_gap / 3;
        if (conflict.enter < 0 ||
            time_for(conflict.clear) + margin < conflict.other_enter / speed ||
            time_for(conflict.enter) > gone + margin / 3) {
          continue;
        }
        // Of two that have stopped for each other in a bend, the one that is further on goes first.
        const bool standoff = max(speed, ego.speed) < kCrawling && place.line == kFar &&
                              (ego.route.turn || seen.vehicle->route.turn);
        if (standoff && conflict.enter < conflict.other_enter) continue;
        waits |= yields;
        // With the right of way, it still brakes for a vehicle that is not going to stop.
        if (conflict.other_enter < 1 || braking_needed(speed, conflict.other_enter) > 3) {
          wanted = min(wanted, stop_within(conflict.enter - 1.5f));
        }
      }
      return waits ? min(wanted, stop_within(place.line - 0.5f)) : wanted;
    }

    // Returns the steering that takes it to the middle of the target lane.
    float steering(int target, float seconds) const {
      const float error = float(target - kOwn) * ego.place.lane_width - ego.place.offset;
      if (std::abs(error) < 0.02f && std::abs(ego.drift()) < 0.005f) return 0;
      // It aims for a sideways speed from which it can still straighten up in time.
      const float drift = std::min({params.lateral_speed, 1.2f * std::abs(error),
                                    std::sqrt(ego.spec.cornering * std::abs(error))});
      const float aim =
          min({drift / max(ego.speed, 3.f), kMaxSine, std::abs(error) / (0.8f * ego.spec.length)});
      const float way = max(ego.speed * (seconds + kTick), ego.spec.wheelbase / 2);
      const float curvature = (std::copysign(aim, error) - ego.place.heading.y) / way;
      return clip(curvature / ego.curvature_limit(), -1, 1);
    }
  };

  int target_ = kOwn;
  float offset_ = 0;
};

}  // namespace volley::traffic

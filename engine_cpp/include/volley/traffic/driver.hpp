// The rule-based driver, of background traffic and of the baseline: the intelligent driver model
// (Treiber et al., 2000), MOBIL's lane changes (Kesting et al., 2007) and gap acceptance.
#pragma once

#include "volley/traffic/sensors.hpp"

namespace volley::traffic {

struct Manner {
  float pace = 1;           // desired speed, as a multiple of the highest allowed
  float headway = 1.2f;     // seconds
  float standstill = 2;     // metres to the vehicle ahead
  float vigour = 0.7f;      // IDM's acceleration, as a multiple of the vehicle's highest
  float comfort = 2;        // IDM's deceleration
  float politeness = 0.3f;  // MOBIL's weight on the followers' accelerations
  float threshold = 0.3f;   // the gain in acceleration that is worth a lane change
  float imposition = 3;     // the deceleration that a lane change may force on anyone
  float falling_in = 1;     // the deceleration that it spends on getting to a gap that it needs
  float courtesy = 0;       // and on leaving one for a vehicle that needs it
  float swerve = 1.3f;      // sideways speed in a lane change
  float margin = 1.2f;      // seconds between itself and crossing traffic
  float lookout = 6;        // metres before a give-way line at which it trusts what it sees
};

class Idm {
 public:
  Idm(const Manner& manner, const Vehicle& vehicle)
      : manner_(manner),
        most_(manner.vigour * vehicle.build.acceleration),
        per_desired_(1 / (manner.pace * vehicle.top_speed())),
        per_braking_(0.5f / std::sqrt(most_ * manner.comfort)) {}

  float operator()(float speed, float gap, float leader_speed) const {
    const float dynamic = speed * (manner_.headway + (speed - leader_speed) * per_braking_);
    const float wanted = manner_.standstill + std::max(dynamic, 0.f);
    return most_ *
           (1 - square(square(speed * per_desired_)) - square(wanted / std::max(gap, 0.01f)));
  }

 private:
  const Manner& manner_;
  float most_, per_desired_, per_braking_;
};

// It remembers only the lane change that it has begun.
class Driver {
 public:
  bool changing_lane() const { return target_ != kOwn; }

  // It begins a lane change only if it `looks_around`, and else needs no view behind.
  Controls drive(const Manner& manner, const Vehicle& ego, const View& view, float seconds,
                 bool looks_around = true) {
    const Situation now{manner, ego, view, Idm(manner, ego)};
    if (std::abs(ego.place.offset - offset_) > ego.place.lane_width / 2) target_ = kOwn;
    offset_ = ego.place.offset;
    if (target_ == kOwn) {
      const bool settled = std::abs(offset_) < kSettled || ego.speed < kCrawling;
      if (looks_around && settled) target_ = now.best_lane();
    } else if (std::abs(offset_) < kCommitted && !now.safe(target_, 2 * manner.imposition)) {
      target_ = kOwn;
    }
    const float wanted =
        std::min({now.following(target_), now.zipping(target_), now.at_junction()});
    const float most = wanted > 0 ? ego.build.acceleration : ego.build.braking;
    return {clip(wanted / most, -1, 1), now.steering(target_, seconds)};
  }

 private:
  static constexpr float kSettled = 0.5f, kCommitted = 1;  // offsets
  static constexpr float kRoomToPullOut = 12;              // left before a dead end
  static constexpr float kSteepest = 0.35f;                // the sine of its angle to the lane
  static constexpr float kPassing = 3;                     // m/s by which it would rather pass
  static constexpr float kCrawling = 1;                    // m/s, too slow to reach the middle
  static constexpr float kUrge = 4;                        // MOBIL's bias out of a dead end

  struct Situation {
    const Manner& manner;
    const Vehicle& ego;
    const View& view;
    Idm idm;

    float stop_within(float distance) const {
      return idm(ego.speed, distance + manner.standstill, 0);
    }

    float behind(const Seen& leader) const {
      return idm(ego.speed, leader.distance, leader ? leader.speed() : ego.speed);
    }

    // The room to a lane's end, or to a stalled vehicle in it.
    float dead_end(int lane) const {
      const Seen& leader = view.ahead[lane];
      return std::min(ego.place.ends[lane],
                      leader && leader.vehicle->stalled ? leader.distance : kFar);
    }

    bool safe(int lane, float imposition) const {
      const Seen &leader = view.ahead[lane], &follower = view.behind[lane];
      if (ego.place.ends[lane] <= 0 || std::min(leader.distance, follower.distance) < 0.5f)
        return false;
      if (behind(leader) < -imposition) return false;
      return !follower || idm(follower.speed(), follower.distance, ego.speed) > -imposition;
    }

    // What the follower in a lane loses by having this vehicle before it, instead of the next.
    float hindrance(int lane) const {
      const Seen &leader = view.ahead[lane], &follower = view.behind[lane];
      if (!follower) return 0;
      const float speed = follower.speed(), gap = follower.distance;
      return idm(speed, gap + ego.build.length + leader.distance, leader ? leader.speed() : speed) -
             idm(speed, gap, ego.speed);
    }

    int best_lane() const {
      int best = kOwn;
      float most = manner.threshold;
      for (int lane : {kLeft, kRight}) {
        const bool needed = lane - kOwn == ego.place.turn;
        if (!needed && dead_end(lane) < std::min(dead_end(kOwn), kFar / 2)) continue;
        if (!safe(lane, manner.imposition)) continue;
        const float gain = behind(view.ahead[lane]) - behind(view.ahead[kOwn]) +
                           manner.politeness * (hindrance(kOwn) - hindrance(lane)) +
                           (needed || dead_end(kOwn) < dead_end(lane) ? kUrge : 0);
        if (gain > most) most = gain, best = lane;
      }
      return best;
    }

    float following(int target) const {
      float wanted = behind(view.ahead[target]);
      if (dead_end(target) < kFar / 2) {
        wanted = std::min(wanted, stop_within(dead_end(target) - kRoomToPullOut));
      }
      // Until its nose is out of another lane, what lies ahead there is in its way too.
      const float nose = ego.place.offset + ego.place.heading.y * ego.build.length / 2;
      for (int lane : {kRight, kOwn, kLeft}) {
        const Seen& leader = view.ahead[lane];
        if (lane == target || !leader) continue;
        const float apart = std::abs(leader.pose.at.y - nose) - leader.half_span();
        if (apart < ego.build.width / 2 + 0.2f) wanted = std::min(wanted, behind(leader));
      }
      if (target != kOwn && ego.place.ends[kOwn] < kFar / 2) {
        const float left_to_cross = ego.place.lane_width - std::abs(nose);
        const float run = ego.speed * (left_to_cross / manner.swerve + 0.5f);
        if (run > ego.place.ends[kOwn])
          wanted = std::min(wanted, stop_within(ego.place.ends[kOwn]));
      }
      return wanted;
    }

    // Where a lane ends, those in it line up with a gap beside them, and the others leave one.
    float zipping(int target) const {
      if (target != kOwn) return kFar;
      const int side = kOwn + ego.place.turn;
      if (side != kOwn && ego.place.ends[side] > 0) {
        const Seen& leader = view.ahead[side];
        if (leader && leader.speed() > ego.speed - kPassing)
          return std::max(behind(leader), -manner.falling_in);
      }
      float wanted = kFar;
      if (manner.courtesy == 0) return wanted;
      for (int lane : {kRight, kLeft}) {
        const Seen& leader = view.ahead[lane];
        if (!leader || ego.place.ends[lane] <= 0 || leader.vehicle->stalled) continue;
        if (ego.place.ends[lane] >= ego.place.ends[kOwn] && leader.speed() > kPassing) continue;
        if (const float yielding = behind(leader); yielding > -manner.courtesy) {
          wanted = std::min(wanted, yielding);
        }
      }
      return wanted;
    }

    // Seconds to cover a distance, if it drives on.
    float time_for(float distance) const {
      const float rate = std::min(manner.vigour, 1.f) * ego.build.acceleration;
      const float way = std::max(distance, 0.f);
      const float rising = (std::sqrt(square(ego.speed) + 2 * rate * way) - ego.speed) / rate;
      return std::max(rising, way / ego.top_speed());
    }

    float at_junction() const {
      const Place& place = ego.place;
      if (place.line == kFar && !view.crossing[0] && !view.crossing[2]) return kFar;
      const float needed = braking_needed(ego.speed, place.line);
      const bool can_stop = place.line < kFar / 2 && needed < ego.build.braking;
      const bool yields = can_stop && place.signal == kGiveWay;
      bool waits = (can_stop && place.signal == kRed) || (yields && place.line > manner.lookout) ||
                   (can_stop && place.signal == kAmber && needed < 0.6f * ego.build.braking);
      float wanted = kFar;
      for (const Seen& seen : view.crossing) {
        if (!seen) continue;
        const Conflict conflict(ego, seen);
        const float speed = std::max(seen.vehicle->speed, 0.1f);
        const float margin = yields ? manner.margin : manner.margin / 3;
        if (conflict.enter < 0 ||
            time_for(conflict.clear) + margin < conflict.other_enter / speed ||
            time_for(conflict.enter) > conflict.other_clear / speed + margin / 3) {
          continue;
        }
        waits |= yields;
        // With the right of way, it still brakes for a vehicle that is not going to stop.
        if (conflict.other_enter < 1 || braking_needed(speed, conflict.other_enter) > 3) {
          wanted = std::min(wanted, stop_within(conflict.enter - 1.5f));
        }
      }
      return waits ? std::min(wanted, stop_within(place.line - 0.5f)) : wanted;
    }

    float steering(int target, float seconds) const {
      const float error = float(target - kOwn) * ego.place.lane_width - ego.place.offset;
      if (std::abs(error) < 0.02f && std::abs(ego.drift()) < 0.005f) return 0;
      // It aims for a sideways speed from which it can still straighten up in time.
      const float drift = std::min({manner.swerve, 1.2f * std::abs(error),
                                    std::sqrt(ego.build.cornering * std::abs(error))});
      const float aim = std::min({drift / std::max(ego.speed, 3.f), kSteepest,
                                  std::abs(error) / (0.8f * ego.build.length)});
      const float way = std::max(ego.speed * (seconds + kTick), ego.build.wheelbase / 2);
      const float curvature = (std::copysign(aim, error) - ego.place.heading.y) / way;
      return clip(curvature / ego.curvature_limit(), -1, 1);
    }
  };

  int target_ = kOwn;
  float offset_ = 0;
};

}  // namespace volley::traffic

// The shield (Alshiekh et al., 2018): the controls that keep a way out open, worked out from what a
// vehicle senses and hears. The rules follow responsibility-sensitive safety (Shalev-Shwartz et
// al., 2017). After one more decision it must be able to stop behind a leader that brakes, to
// straighten up before an edge or a neighbour, and to wait for crossing traffic or be gone before
// that comes.
#pragma once

#include "volley/traffic/hazards.hpp"

namespace volley::traffic {

// Holds the safe controls for one decision. Accelerations are in m/s².
class SafeControls {
 public:
  float ceiling = kFar;  // This is the highest safe acceleration.
  // Before a junction, an acceleration between these two would neither wait nor pass in time.
  float to_wait = kFar, to_pass = -kFar;
  float rightmost = -1, leftmost = 1;  // These bound the steering.
  // These are the metres by which each `Lane`'s gaps exceed the safe distance.
  std::array<float, 3> spare_ahead{kFar, kFar, kFar}, spare_behind{kFar, kFar, kFar};

  SafeControls() = default;

  // A leader is taken to brake as hard as its type can, but no harder than `leader_braking`.
  SafeControls(const Vehicle& ego, const LocalView& view, const LaneOccupants& occupants,
               const Hazards& hazards, float seconds, float leader_braking = kFar)
      : seconds_(seconds),
        speed_(ego.speed),
        braking_(kBrakingShare * ego.spec.braking),
        leader_braking_(leader_braking) {
    Room room;
    keep_on_road(ego, room);
    for (int lane : {kRight, kOwn, kLeft}) {
      if (view.ahead[lane]) keep_behind(ego, view.ahead[lane], lane, room);
      if (view.behind[lane]) keep_ahead(ego, view.behind[lane], lane, room);
      if (occupants.ahead[lane]) keep_behind(ego, occupants.ahead[lane], lane, room);
      if (occupants.behind[lane]) keep_ahead(ego, occupants.behind[lane], lane, room);
    }
    for (const Detection& seen : occupants.far_lanes) {
      if (seen) leave_lane_between(ego, seen, room);
    }
    const Place& place = ego.place;
    if (place.signal == kRed && can_stop_within(place.line)) room.shorten(place.line - kMargin);
    ceiling = creeping_ = stopping_within(room.ahead);
    if (room.to_pull_out < room.ahead) ceiling = stopping_within(room.to_pull_out);
    for (const Hazard& hazard : hazards) {
      if (hazard.has_priority || hazard.committed())
        give_way(ego, hazard, hazards.line(), view.ahead[kOwn]);
    }
    room_beside_ = room.beside;
    rightmost = -most_steering(ego, -1, room.beside[0]);
    leftmost = most_steering(ego, 1, room.beside[1]);
    if (rightmost > leftmost) rightmost = leftmost = (rightmost + leftmost) / 2;
  }

  // Returns the safe controls that are nearest to `wanted`.
  Controls nearest(const Vehicle& ego, Controls wanted) const {
    const float steering = clip(wanted.steering, rightmost, leftmost);
    const Place& place = ego.place;
    const float veer = steering / 2 + place.heading.y;
    const int side = (veer > 0.15f) - (veer < -0.15f);
    const bool pulls_out = side && side != -place.turn && room_beside_[side > 0] > kPullOutRoom;
    const float creep = min(creeping_, (kCreepSpeed - speed_) / seconds_);
    const float highest = pulls_out ? max(ceiling, creep) : ceiling;
    const float asked = ego.acceleration_at(wanted.pedal);
    float rate = min(asked, highest);
    if (rate > to_wait && rate < to_pass) {
      const bool sooner = to_pass <= highest && to_pass - rate < rate - to_wait;
      rate = sooner || to_wait < -ego.spec.braking ? min(to_pass, highest) : to_wait;
    }
    return {rate == asked ? wanted.pedal : ego.pedal_for(rate), steering};
  }

  // Returns how much a change of controls changes the motion: 0 for not at all, and about 1 for
  // turning a steady drive into hard braking or a swerve.
  float correction(const Vehicle& ego, Controls wanted, Controls applied) const {
    if (wanted.pedal == applied.pedal && wanted.steering == applied.steering) return 0;
    const auto speed_after = [&](Controls controls) {
      return clip(speed_ + ego.acceleration_at(controls.pedal) * seconds_, 0, ego.top_speed());
    };
    return std::abs(speed_after(wanted) - speed_after(applied)) / (5 * seconds_) +
           std::abs(wanted.steering - applied.steering) * min(speed_ / 5, 1.f);
  }

 private:
  static constexpr float kBrakingShare = 0.95f;  // It plans with this share of its brakes.
  static constexpr float kMargin = 0.6f, kSideMargin = 0.35f;  // These are in metres.
  static constexpr float kTimeMargin = 0.07f;   // This separates it from crossing traffic,
  static constexpr float kClearance = 0.1f;     // and so do these metres when it passes first.
  static constexpr float kLaneMargin = 0.5f;    // Its centre stays this far out of a taken lane.
  static constexpr float kCreepSpeed = 2.5f;    // It pulls out of a dead end at this speed.
  static constexpr float kPullOutRun = 3.2f;    // It then needs this far for each metre sideways.
  static constexpr float kPullOutRoom = 1.3f;   // It starts only with this much room at its side.
  static constexpr float kTailSwing = 0.25f;    // A metre of length counts as this much sideways.
  static constexpr float kForesight = 0.7f;     // A neighbour drifts on for this many seconds.
  static constexpr float kReaction = 0.4f;      // A follower needs this long to start braking,
  static constexpr float kFollowerBraking = 4;  // and is asked to brake no harder than this.
  static constexpr float kCrossingBraking = 4;  // Crossing traffic may slow down at this rate,
  static constexpr float kGentleBraking = 2;    // and is asked to brake no harder than this.
  static constexpr float kMaxSine = 0.5f;       // This limits its angle to the lane.

  // Holds the metres within which it has to be able to stop, and to straighten up.
  struct Room {
    float ahead = kFar, to_pull_out = kFar;
    std::array<float, 2> beside{kFar, kFar};  // These run from its right and left side.

    void shorten(float distance) { ahead = min(ahead, distance); }
    void dead_end(float distance, float sideways) {
      shorten(distance - kMargin);
      to_pull_out = min(to_pull_out, distance - kMargin - kPullOutRun * sideways);
    }
    void narrow(bool left, float distance) { beside[left] = min(beside[left], distance); }
  };

  float braking_distance() const { return square(speed_) / (2 * braking_); }
  bool can_stop_within(float distance) const {
    return kBrakingShare * braking_distance() <= distance;
  }

  // Returns the highest acceleration for this decision after which it can still stop in time.
  float stopping_within(float distance) const {
    const float shed = braking_ * seconds_ / 2, left = distance - speed_ * seconds_ / 2;
    if (left <= 0) return -kFar;
    return (std::sqrt(square(shed) + 2 * braking_ * left) - shed - speed_) / seconds_;
  }

  void keep_on_road(const Vehicle& ego, Room& room) const {
    const Place& place = ego.place;
    const float nose = place.offset + place.heading.y * ego.spec.length / 2;
    const float slack = (place.lane_width - ego.spec.width) / 2;
    if (place.ends[kOwn] < kFar / 2) {
      // A long vehicle needs further, to get its tail out as well.
      const float tail = kTailSwing * max(ego.spec.length - kSpecs[kCar].length, 0.f);
      room.dead_end(place.ends[kOwn], place.lane_width - slack - float(place.turn) * nose + tail);
    }
    for (int side : {-1, 1}) {
      const float end = place.ends[kOwn + side], intrusion = float(side) * nose - slack;
      const bool closing = end < place.ends[kOwn] && end < braking_distance() + 20;
      const float lanes = end > 0 && !closing ? place.lane_width : 0;
      room.narrow(side > 0, lanes + slack - float(side) * place.offset);
      if (end > 0 && closing && intrusion > 0.2f) room.dead_end(end, intrusion);
    }
  }

  // Returns how far a leader that brakes hard moves the point by which this vehicle has to stop.
  float run_out(const Detection& leader) const {
    const float speed = leader.speed();
    const float rate = min(kSpecs[leader.vehicle->type].braking, leader_braking_);
    if (rate >= braking_) return square(speed) / (2 * rate);
    // With better brakes, it is nearest when both have one speed, which may be before they stop.
    // `closing` is the fastest that it may be closing in at the end of this decision.
    const float edge = braking_ - rate, shed = edge * seconds_ / 2;
    const float left = max(leader.distance - kMargin - (speed_ - speed) * seconds_ / 2, 0.f);
    const float closing = std::sqrt(square(shed) + 2 * edge * left) - shed;
    const float shared = max(speed - rate * (seconds_ + closing / edge), 0.f);
    return (square(speed) - square(shared)) / (2 * rate) + square(shared) / (2 * braking_);
  }

  void keep_behind(const Vehicle& ego, const Detection& leader, int lane, Room& room) {
    const float way = leader.distance + run_out(leader) - kMargin;
    // Where the leader is the faster, the gap itself is what counts.
    const float spare =
        min(way - speed_ * seconds_ - braking_distance(), leader.distance - kMargin);
    spare_ahead[lane] = min(spare_ahead[lane], spare);
    const float gap = leader.side_gap(ego), side = leader.pose.at.y > ego.place.offset ? 1 : -1;
    const float nearing = max(side * (ego.drift() - leader.drift()), 0.f);
    const bool same_lane = std::abs(leader.pose.at.y) < ego.place.lane_width / 2;
    if (same_lane || gap < (leader.distance > 0 ? 0.1f + nearing * seconds_ : 0)) {
      room.shorten(way);
      // In a queue it leaves room to pull out, if there is a lane to pull out to.
      const bool may_pass = ego.place.ends[kLeft] > 0 && leader.speed() < 2 * kCreepSpeed;
      if (may_pass) room.dead_end(way + kMargin, kSideMargin - gap);
    }
    if (spare < 0) keep_aside(ego, leader, room);
  }

  void keep_ahead(const Vehicle& ego, const Detection& follower, int lane, Room& room) {
    const float speed = follower.speed();
    const float closing = max(speed - speed_, 0.f);
    const float needed =
        kTick * speed + kReaction * closing + square(closing) / (2 * kFollowerBraking);
    const float spare = follower.distance - kMargin - needed;
    spare_behind[lane] = min(spare_behind[lane], spare);
    // One that stands with its front behind our middle is waiting for us, and we only move away.
    const bool waits = speed < 1 && follower.distance > -ego.spec.length / 2 - kMargin;
    if (spare < 0 && !waits) keep_aside(ego, follower, room);
  }

  // Keeps its centre out of the next lane while a vehicle beyond that would be too near, if it took
  // that lane at the same time. That driver need not notice it until then.
  void leave_lane_between(const Vehicle& ego, const Detection& seen, Room& room) const {
    const float closing = max((seen.pose.at.x >= 0 ? 1.f : -1.f) * (speed_ - seen.speed()), 0.f);
    const float needed = kForesight * closing + square(closing) / (2 * kFollowerBraking);
    if (seen.distance >= kMargin + needed) return;
    const float side = seen.pose.at.y > 0 ? 1 : -1;
    room.narrow(side > 0,
                max(ego.place.lane_width / 2 - kLaneMargin - side * ego.place.offset, 0.f));
  }

  // Keeps out of the way of a vehicle that is too near, unless the two are already in line.
  static void keep_aside(const Vehicle& ego, const Detection& seen, Room& room) {
    const float apart = seen.pose.at.y - ego.place.offset, side = apart > 0 ? 1 : -1;
    const float gap = std::abs(apart) - seen.half_span() - ego.spec.width / 2;
    const bool alongside = seen.distance < kMargin;
    // Two never share a lane, even where there is room. SUMO counts that as a collision.
    if (std::abs(seen.pose.at.y) >= ego.place.lane_width / 2) {
      const float to_share = ego.place.lane_width / 2 - kLaneMargin - side * ego.place.offset;
      room.narrow(side > 0, alongside ? to_share : max(to_share, 0.f));
    }
    if (gap < (alongside ? -1 : -0.2f)) return;
    const float left = gap - kSideMargin - kForesight * max(-side * seen.drift(), 0.f);
    room.narrow(side > 0, alongside ? left : max(left, 0.f));
    // A slow vehicle that nosed over the line could be left standing there.
    const float to_line = (ego.place.lane_width - ego.spec.width) / 2 - side * ego.place.offset;
    if (ego.speed < 2 * kCreepSpeed && to_line > 0) room.narrow(side > 0, to_line);
  }

  // Returns the most steering to a side after which its front corner can stay within `room`.
  float most_steering(const Vehicle& ego, float side, float room) const {
    const VehicleSpec& spec = ego.spec;
    const float sine = side * ego.place.heading.y, curvature = ego.curvature_limit();
    const float way = (max(speed_, 1.f) + spec.acceleration * seconds_ / 2) * seconds_;
    // A sine of s at the next decision takes up s * lever, and s² / (2 * back) to straighten up.
    const float left = room - sine * (way - spec.wheelbase) / 2, back = 0.8f * curvature;
    const float lever = (way + spec.wheelbase + spec.length) / 2;
    const float most = left > 0 ? back * (std::sqrt(square(lever) + 2 * left / back) - lever)
                                : max(left / lever, -0.1f);
    return clip((min(most, kMaxSine) - sine) / (way * curvature), -1, 1);
  }

  // Returns the highest acceleration after which it can still let a crossing vehicle pass first.
  float waiting_for(const Vehicle& ego, const Hazard& hazard, float line) const {
    const float enter = hazard.at.enter;
    if (enter < 0) return -kFar;
    // It waits near the stop line if it can, since further on it would stand in another's way.
    const bool too_soon = ego.time_to_cover(enter, ego.spec.acceleration) < hazard.clears();
    const float latest = too_soon && can_stop_within(line + 2 * kMargin) ? line + kMargin : kFar;
    float highest = stopping_within(min(latest, enter - kMargin));
    if (can_stop_within(enter)) highest = max(highest, -ego.spec.braking);
    const float speed = min(hazard.speed, hazard.at.other_limit);
    const float left_over = square(speed) - 2 * kCrossingBraking * hazard.at.other_clear;
    if (left_over <= 0) return highest;
    const float gone = (speed - std::sqrt(left_over)) / kCrossingBraking + kTimeMargin;
    const float braked = max(gone - seconds_, 0.f);
    if (braking_ * braked > speed_) return highest;
    const float spare = enter - speed_ * (seconds_ + braked) + braking_ * square(braked) / 2;
    return max(highest, spare / (seconds_ * (seconds_ / 2 + braked)));
  }

  // Returns the seconds in which it must be gone, if it passes before a crossing vehicle. One that
  // can still stop may be asked to brake gently, from its next decision on.
  float time_to_pass(const Hazard& hazard) const {
    const float left = hazard.at.other_enter - hazard.speed * seconds_;
    if (hazard.committed() || left <= 0) return hazard.enters() - kTimeMargin;
    const float slowed = std::sqrt(max(square(hazard.speed) - 2 * kGentleBraking * left, 0.f));
    return max(hazard.enters(), seconds_ + (hazard.speed - slowed) / kGentleBraking) - kTimeMargin;
  }

  void give_way(const Vehicle& ego, const Hazard& hazard, float line, const Detection& leader) {
    const float clear = hazard.at.clear + kClearance;
    const float needs = ego.time_to_cover(clear, ego.spec.acceleration);
    // Once it cannot stop at the line it goes on if it can, since others count on it to clear.
    const bool goes_on = !can_stop_within(line + 2 * kMargin) && needs < hazard.enters();
    const float waiting = goes_on ? -kFar : waiting_for(ego, hazard, line);
    const float time = time_to_pass(hazard);
    const bool blocked = leader && leader.distance + leader.speed() * time < clear + 2;
    float passing = ego.spec.acceleration;
    if (!blocked && needs < time) {
      const float needed = 2 * (clear - speed_ * time) / square(time);
      passing = min(needed + 0.3f * std::abs(needed), passing);
    } else {
      // Where it can neither wait nor pass, stopping would leave it in the other's way.
      const bool first = hazard.at.enter / (speed_ + 0.1f) < hazard.enters();
      if (waiting >= -ego.spec.braking || !(first || hazard.at.enter < 0)) {
        ceiling = min(ceiling, waiting), creeping_ = min(creeping_, waiting);
        return;
      }
    }
    if (waiting >= passing) return;
    to_wait = min(to_wait, waiting), to_pass = max(to_pass, passing);
  }

  float seconds_ = 1, speed_ = 0, braking_ = 1, leader_braking_ = kFar;
  std::array<float, 2> room_beside_{};
  float creeping_ = kFar;  // This is the ceiling if it need not leave room to pull out.
};

}  // namespace volley::traffic

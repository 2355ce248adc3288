// Writes the policy's observation and the critic's privileged state, into rows that the caller
// owns. docs/vehicles.md lists their features, which are of about unit size, and 0 for what is not
// there.
#pragma once

#include "volley/traffic/radio.hpp"
#include "volley/traffic/sensors.hpp"

namespace volley::traffic {

// The features are of the vehicle itself, the lanes, the signal, and then the vehicles around it.
constexpr int kSensedSize = 11 + 8 + 5 + 6 * 7 + 1 + 4 * 4;
constexpr int kMessageSize = 10;
constexpr int kMaxNeighbours = 32;

// Returns 1 at no distance, falling to 0 at `range`.
inline float closeness(float distance, float range) {
  return clip(1 - distance * (1 / range), 0, 1);
}

// Returns the share of its brakes that a vehicle needs, to stop closing within a distance.
inline float urgency(const Vehicle& ego, float closing, float distance) {
  return min(braking_needed(closing, distance) / ego.spec.braking, 1.5f);
}

// Returns the distance from the side of a vehicle to the line that it must not cross.
inline float edge_gap(const Vehicle& ego, Lane side) {
  const Place& place = ego.place;
  const float edge = place.lane_width * (place.ends[side] > 0 ? 1.5f : 0.5f);
  return edge - float(side - kOwn) * place.offset - ego.half_span();
}

// Appends features to a row.
class RowWriter {
 public:
  explicit RowWriter(float* out) : out_(out) {}

  template <class... Numbers>
  void put(Numbers... numbers) {
    ((*out_++ = float(numbers)), ...);
  }

  void skip(int count) { out_ = std::fill_n(out_, count, 0.f); }

  void put_surroundings(const Vehicle& ego, const LocalView& view) {
    put_vehicle(ego);
    put_road(ego);
    for (int lane : {kRight, kOwn, kLeft}) {
      put_parallel(ego, view.ahead[lane], lane, 1);
      put_parallel(ego, view.behind[lane], lane, -1);
    }
    put(view.ahead[kOwn] && view.ahead[kOwn].vehicle->stalled);
    put_crossing(ego, view);
  }

  void put_crossing(const Vehicle& ego, const LocalView& view) {
    for (int i = 0; i < LocalView::kFromTheSides; ++i) put_conflict(ego, view.crossing[i]);
  }

  // `pose` is where the sender would be by now, at the speed that it reported.
  void put_message(const Vehicle& ego, const Message& message, const Pose& pose, float age) {
    const float along = pose.at.x, across = pose.at.y - ego.place.offset;
    const bool crosses = LocalView::crosses(pose);
    const float lead =
        crosses ? earlier_by(ego, along, -across / pose.heading.y, message.speed) : 0;
    put(1, 2 * age, clip(along / 50, -3, 3), crosses ? lead : along / (std::abs(along) + 10),
        2 * across / (std::abs(across) + 7), (message.speed * pose.heading.x - ego.speed) / 8,
        clip(message.speed * pose.heading.y / 4, -3, 3), message.acceleration / 3,
        message.length / 6 - 1, closeness(message.lane_end, 200));
  }

 private:
  // Returns how much sooner the other reaches the point where both paths cross, from -1 to 1.
  static float earlier_by(const Vehicle& ego, float own, float its, float its_speed) {
    const float seconds = own / (ego.speed + 1) - its / (its_speed + 1);
    return seconds / (std::abs(seconds) + 1.5f);
  }

  void put_conflict(const Vehicle& ego, const Detection& seen) {
    if (!seen) return skip(4);
    const Conflict conflict(ego, seen);
    const float speed = seen.ground_speed();
    put(clip(1 - conflict.other_enter / 50, 0.1f, 1.5f), speed / 10,
        earlier_by(ego, conflict.enter, conflict.other_clear, speed),
        earlier_by(ego, conflict.clear, conflict.other_enter, speed));
  }

  void put_vehicle(const Vehicle& ego) {
    const Place& place = ego.place;
    put(ego.speed / 10 - 1.5f, min(ego.top_speed() - ego.speed, 15.f) / 8, ego.acceleration / 3,
        ego.controls.steering, place.offset, ego.drift(), clip(5 * place.heading.y, -3, 3),
        ego.spec.length / 6 - 1, 2 * closeness(edge_gap(ego, kRight) + 0.5f, 2),
        2 * closeness(edge_gap(ego, kLeft) + 0.5f, 2), closeness(place.remaining, 400));
  }

  void put_road(const Vehicle& ego) {
    const Place& place = ego.place;
    for (int lane : {kRight, kLeft})
      put(place.ends[lane] > 0 ? 1 - closeness(place.ends[lane], 400) : -1);
    const float end = place.ends[kOwn];
    put(closeness(end, 200), closeness(end, 40), 2 * urgency(ego, ego.speed, end), place.turn,
        place.ends[kOwn + place.turn] > 0 ? place.turn : 0, closeness(place.opens, 100));
    put(closeness(place.line, 100), 2 * urgency(ego, ego.speed, place.line),
        place.signal == kGiveWay, place.signal == kAmber, place.signal == kRed);
  }

  void put_parallel(const Vehicle& ego, const Detection& seen, int lane, float direction) {
    if (!seen) return skip(7);
    const float gap = seen.distance, closing = direction * (ego.speed - seen.speed());
    const float aside = seen.pose.at.y - float(lane - kOwn) * ego.place.lane_width;
    put(closeness(gap, 100), clip(1 - gap / 12, 0, 2), closing / 5, 2 * urgency(ego, closing, gap),
        clip(aside / 2, -2, 2), seen.drift(),
        closeness(gap, 25) * closeness(seen.side_gap(ego), 2));
  }

  float* out_;
};

// Writes the messages of the `count` nearest senders that a vehicle has heard, except oncoming
// ones. Each ends with its learned `bytes`.
template <class LaneFrame>
void put_messages(RowWriter& row, const Vehicle& ego, const Radio& radio, const LaneFrame& frame,
                  int count, int bytes) {
  if (count == 0) return;
  struct Received {
    const Message* message;
    Pose pose;
    float age;
  };
  std::array<Received, kMaxNeighbours> nearest;
  std::array<float, kMaxNeighbours> distances;
  int kept = 0, farthest = 0;
  radio.each_message(ego.slot, [&](int id, const Message& message, float age) {
    const Pose pose = frame.heard(message.pose_after(age), id, age);
    // What is behind counts as twice as far.
    const float distance = square(max(pose.at.x, -2 * pose.at.x)) + square(pose.at.y);
    if (pose.heading.x < -kParallel || (kept == count && distance >= distances[farthest])) return;
    const int place = kept < count ? kept++ : farthest;
    nearest[place].message = &message, nearest[place].age = age, distances[place] = distance;
    nearest[place].pose.at = pose.at, nearest[place].pose.heading = pose.heading;
    if (kept < count) return;
    float most = -1;
    for (int i = 0; i < count; ++i) {  // Unlike std::max_element, this has no branch to mispredict.
      farthest += (distances[i] > most) * (i - farthest);
      most = max(most, distances[i]);
    }
  });
  for (int i = 0; i < kept; ++i) {
    row.put_message(ego, *nearest[i].message, nearest[i].pose, nearest[i].age);
    for (int byte = 0; byte < bytes; ++byte) row.put(from_byte(nearest[i].message->learned[byte]));
  }
  row.skip((count - kept) * (kMessageSize + bytes));
}

// Collects what only the critic knows: all traffic nearby, as a count and a mean speed for each
// stretch of each lane, and the nearest vehicles, even where the sensors miss them.
class CriticState {
 public:
  static constexpr int kStretches = 5, kSize = 3 * kStretches * 2 + 6 * 3 + 4 * 4 + 2;
  static constexpr float kStretch = 35, kSight = kStretch * (kStretches - 1);

  void add(const Vehicle& ego, const Vehicle& other, const Pose& pose) {
    const float stretch = pose.at.x * (1 / kStretch) + 1;
    const float lane = pose.at.y * (1 / ego.place.lane_width) + 1.5f;
    if (stretch < 0 || stretch >= kStretches || lane < 0 || lane >= 3 || pose.heading.x < 0) return;
    Cell& cell = cells_[int(lane) * kStretches + int(stretch)];
    cell.count += 1, cell.speeds += other.speed - ego.speed;
  }

  void put(RowWriter& row, const Vehicle& ego, const LocalView& view, float time_passed) const {
    for (const Cell& cell : cells_)
      row.put(cell.count / 2, cell.speeds / (8 * max(cell.count, 1.f)));
    for (const auto* side : {&view.ahead, &view.behind}) {
      for (const Detection& seen : *side) {
        row.put(closeness(seen.distance, kSight), seen ? seen.vehicle->acceleration / 3 : 0,
                seen && seen.vehicle->slot >= 0);
      }
    }
    row.put_crossing(ego, view);
    row.put(ego.detour, time_passed);
  }

 private:
  struct Cell {
    float count = 0, speeds = 0;
  };

  std::array<Cell, 3 * kStretches> cells_{};
};

}  // namespace volley::traffic

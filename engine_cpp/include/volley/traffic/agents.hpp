// The controlled vehicles of one episode, whichever simulator moves them: their actions,
// observations, rewards and metrics. Agents owns the radio and a record of each trip, and the
// simulator owns the vehicles. Each trip has an agent slot of its own.
#pragma once

#include <utility>

#include "volley/envs/vector_env.hpp"
#include "volley/traffic/reward.hpp"
#include "volley/traffic/risk_features.hpp"
#include "volley/traffic/trip.hpp"

namespace volley::traffic {

class Agents {
 public:
  struct Settings {
    Settings() = default;
    explicit Settings(const envs::Arguments& args)
        : slots(int(args.at("vehicles"))),
          neighbours(int(args.at("neighbours"))),
          repeat(int(args.at("action_repeat"))),
          ticks(int(std::lround(args.at("seconds") / kTick))),
          window(int(std::lround(args.at("throughput_seconds") / kTick))),
          message_bytes(std::clamp(int(args.at("message_bytes")), 0, kMaxMessageBytes)),
          components(std::min<int>(int(args.at("components")), kComponents)),
          metrics(min(int(args.at("metrics")), kMetrics)),
          sensor_range(float(args.at("sensor_range"))),
          sensor_noise(float(args.at("sensor_noise"))),
          team_share(float(args.at("team_share"))),
          outages(float(args.at("outages"))),
          leader_braking(float(args.at("leader_braking"))),
          risk_features(args.at("risk_features")),
          shield(args.at("shield")),
          channel{float(args.at("radio_range")), float(args.at("loss")), float(args.at("burst")),
                  min(int(std::ceil(args.at("delay_ms") / 100)), Radio::kMaxDelay)} {}

    int observation() const {
      return kSensedSize + risk_features * kRiskSize + neighbours * (kMessageSize + message_bytes);
    }
    int actions() const { return 2 + message_bytes; }
    float interval() const { return float(repeat) * kTick; }
    envs::Shape shape() const {
      return {slots, observation(), actions(), 0, components, slots * CriticState::kSize, metrics};
    }

    int slots = 0, neighbours = 0, repeat = 1, ticks = 0, window = 0, message_bytes = 0;
    int components = kComponents, metrics = kMetrics;  // Only the first so many are written.
    float sensor_range = 0, sensor_noise = 0, team_share = 0, outages = 0, leader_braking = kFar;
    bool risk_features = true, shield = false;
    bool with_turns = false;  // The vehicles' routes then say where their paths meet.
    Channel channel;
  };

  Radio radio;

  // Buildings stand `setback` metres back from crossing lanes.
  void reset(const Settings& settings, float setback, uint64_t seed) {
    settings_ = settings, sensors_ = {settings.sensor_range, setback}, ticks_ = passed_ = 0;
    random_ = Random(mix64(seed));
    trips_.clear();
    Channel channel = settings.channel;
    // Two outages in three lose every message, and the third loses more than the channel's share.
    if (random_.uniform() < settings.outages)
      channel.loss += (1 - channel.loss) * min(3 * random_.uniform(), 1.f);
    radio.reset(channel, settings.slots, seed);
  }

  int ticks() const { return ticks_; }
  float now() const { return float(ticks_) * kTick; }
  bool time_up() const { return ticks_ >= settings_.ticks; }

  // Returns the slot of a new trip, or -1 if all are taken. Its clock starts at `due`, even if the
  // road has no room for it by then.
  int add_trip(float due) {
    if (int(trips_.size()) == settings_.slots) return -1;
    trips_.emplace_back().due = due;
    return int(trips_.size()) - 1;
  }

  // Sets a controlled vehicle's controls and message from `actions`, [agent][action].
  void act(const float* actions, Vehicle& ego) {
    const auto part = [&](int index) {
      const float x = actions[ego.slot * settings_.actions() + index];
      return std::isnan(x) ? 0 : clip(x, -1, 1);
    };
    ego.controls = {part(0), part(1)};
    for (int i = 0; i < settings_.message_bytes; ++i) ego.message[i] = to_byte(part(2 + i));
    if (!settings_.shield) return;
    Trip& trip = trips_[ego.slot];
    const Controls wanted = std::exchange(ego.controls, trip.safe.nearest(ego, ego.controls));
    trip.correction = trip.safe.correction(ego, wanted, ego.controls);
    trip.shielded += trip.correction > kNoticeable;
  }

  // Advances the clock and the radio. Call it after each tick of physics.
  template <class Vehicles>
  void tick(const Vehicles& vehicles) {
    ++ticks_;
    radio.broadcast(vehicles);
    for (const Vehicle& ego : vehicles) {
      if (ego.status == kCrashed && ego.slot >= 0 && !trips_[ego.slot].crash)
        trips_[ego.slot].crash = collision_kind(ego, vehicles);
    }
  }

  void arrive(int slot, float time) { trips_[slot].arrived = time; }
  // Counts vehicles that have reached their destination, whoever drives them.
  void count_passed(int count) {
    if (!settings_.window || ticks_ < settings_.window) passed_ += count;
  }
  void leave_road(const Vehicle& ego) { trips_[ego.slot].crash = departure_kind(ego); }

  // Writes a time step, and returns whether every trip so far is over. `frame_of(vehicle)` is the
  // frame of its lane. The vehicles must then stay where they are in memory for as long as
  // `baseline_actions` is used.
  template <class Vehicles, class FrameOf>
  bool report(const Vehicles& vehicles, FrameOf frame_of, const envs::TimeStep& out) {
    std::fill_n(out.status, settings_.slots, envs::kAbsent);
    for (Trip& trip : trips_) trip.present = trip.moved = false;
    for (const auto& ego : vehicles) {
      if (ego.slot >= 0) report_one(ego, vehicles, frame_of(ego), out);
    }
    share_efficiency(out.rewards);
    const auto driving = [](const Trip& trip) { return trip.last.status == kDriving; };
    const bool counting = ticks_ < settings_.window;
    if (!time_up() && (counting || std::any_of(trips_.begin(), trips_.end(), driving))) {
      return false;
    }
    auto metrics = metrics_of(trips_, float(settings_.ticks) * kTick);
    const int counted = settings_.window ? min(ticks_, settings_.window) : ticks_;
    metrics[kThroughput] = 3600 * float(passed_) / (float(max(counted, 1)) * kTick);
    std::copy_n(metrics.begin(), settings_.metrics, out.metrics);
    return true;
  }

  // Writes the rule-based driver's actions, which use the same sensors as the observations. As
  // `advice` to a policy they pass the shield, and a lane change that has not begun is forgotten,
  // since the policy could not see it. Under the shield, advice also follows the speed plan across
  // a junction, unless that has lights, which the plan ignores, or turns, where it causes jams.
  void baseline_actions(const DriverParams& params, bool advice, float* actions) {
    for (Trip& trip : trips_) {
      if (trip.present) {
        const Vehicle& ego = trip.last;
        if (advice && std::abs(ego.place.offset) < kInLane && std::abs(ego.drift()) < kInLaneDrift)
          trip.driver.finish_lane_change();
        Controls chosen = trip.driver.drive(params, ego, trip.sensed, settings_.interval());
        if (advice && settings_.shield) {
          const bool crosses = trip.hazards.gives_way() || !trip.hazards.empty();
          if (crosses && ego.place.signal <= kGiveWay && !settings_.with_turns)
            chosen.pedal = SpeedPlan(ego, trip.hazards, false).pedal(settings_.interval());
          chosen = trip.safe.nearest(ego, chosen);
        }
        actions[0] = chosen.pedal, actions[1] = chosen.steering;
      }
      actions += settings_.actions();
    }
  }

 private:
  static constexpr float kNoticeable = 0.01f;  // A smaller correction does not count as one.
  static constexpr float kInLane = 0.5f, kInLaneDrift = 0.4f;  // These are in m and m/s.

  template <class Vehicles, class LaneFrame>
  void report_one(const Vehicle& ego, const Vehicles& vehicles, const LaneFrame& frame,
                  const envs::TimeStep& out) {
    Trip& trip = trips_[ego.slot];
    for (Detection& seen : trip.sensed.crossing) {
      if (seen) seen = {};
    }
    LocalView view;
    LaneOccupants occupants;
    CriticState critic;
    // Only a lane change that is not needed waits for the traffic two lanes away.
    const bool may_stay = !ego.place.turn && max(ego.place.ends[kRight], ego.place.ends[kLeft]) > 0;
    const float sight = max(settings_.sensor_range + kMaxDiagonal, CriticState::kStretch);
    for (const Vehicle& other : vehicles) {
      if (&other == &ego) continue;
      const Pose actual = frame(other.pose, other.id);
      if (actual.at.x < -sight || actual.at.x > max(sight, CriticState::kSight)) continue;
      critic.add(ego, other, actual);
      Pose pose = actual;
      if (settings_.with_turns) {
        const auto straight = other.straightened_for(ego);
        if (!straight) continue;
        pose = *straight;
      }
      view.add(ego, other, pose);
      if (may_stay) occupants.add_far(ego, other, pose, settings_.sensor_range);
      if (LocalView::crosses(pose) && sensors_.visible(actual.at))
        trip.sensed.add(ego, other, pose);
    }
    sensors_.limit(view.ahead, trip.sensed.ahead), sensors_.limit(view.behind, trip.sensed.behind);
    if (settings_.with_turns || trip.sensed.has_intruder(ego)) {
      for (const Vehicle& other : vehicles) {
        if (&other != &ego) occupants.add(ego, other, frame(other.pose, other.id));
      }
      sensors_.keep_others(occupants.ahead, trip.sensed.ahead);
      sensors_.keep_others(occupants.behind, trip.sensed.behind);
    }
    if (const float noise = settings_.sensor_noise; noise > 0) {
      for (auto* row :
           {&trip.sensed.ahead, &trip.sensed.behind, &occupants.ahead, &occupants.behind})
        add_noise(*row, noise, random_);
      add_noise(trip.sensed.crossing, noise, random_);
      add_noise(occupants.far_lanes, noise, random_);
    }
    observe(ego, trip, occupants, frame,
            RowWriter(out.observations + ego.slot * settings_.observation()));
    RowWriter state(out.state + ego.slot * CriticState::kSize);
    critic.put(state, ego, view, float(ticks_) / float(settings_.ticks));

    if (trip.started) {
      const Transition transition(trip.last, ego, settings_.interval());
      const auto components = rewards_of(ego, view, transition, trip.correction);
      std::copy_n(components.begin(), settings_.components,
                  out.rewards + ego.slot * settings_.components);
      trip.jerk += transition.jerk, trip.red_lights += transition.ran_red, ++trip.steps;
    }
    // A collision is known from its tick, so any other crash is one of leaving the road.
    if (ego.status == kCrashed && !trip.crash) leave_road(ego);
    trip.moved = trip.started, trip.started = trip.present = true, trip.last = ego;
    out.agent_types[ego.slot] = ego.type;
    out.status[ego.slot] = ego.status != kDriving ? envs::kTerminated
                           : time_up()            ? envs::kTruncated
                                                  : envs::kActing;
  }

  template <class LaneFrame>
  void observe(const Vehicle& ego, Trip& trip, const LaneOccupants& occupants,
               const LaneFrame& frame, RowWriter row) {
    radio.receive(ego);
    if (settings_.risk_features || settings_.shield) {
      trip.hazards.sense(ego, trip.sensed, settings_.interval());
      trip.hazards.listen(ego, radio, frame, settings_.with_turns);
      trip.safe = {ego,          trip.sensed,          occupants,
                   trip.hazards, settings_.interval(), settings_.leader_braking};
    }
    row.put_surroundings(ego, trip.sensed);
    if (settings_.risk_features) put_risks(row, ego, trip.safe, trip.hazards, settings_.interval());
    put_messages(row, ego, radio, frame, settings_.neighbours, settings_.message_bytes);
  }

  // Replaces `team_share` of each vehicle's efficiency reward with the mean of all.
  void share_efficiency(float* rewards) const {
    const auto own = [&](size_t slot) -> float& {
      return rewards[slot * settings_.components + kEfficiency];
    };
    float total = 0, count = 0;
    for (size_t slot = 0; slot < trips_.size(); ++slot) {
      if (trips_[slot].moved) total += own(slot), ++count;
    }
    for (size_t slot = 0; slot < trips_.size(); ++slot) {
      if (trips_[slot].moved) own(slot) += settings_.team_share * (total / count - own(slot));
    }
  }

  Settings settings_;
  Sensors sensors_{};
  Random random_{0};
  int ticks_ = 0, passed_ = 0;
  std::vector<Trip> trips_;
};

}  // namespace volley::traffic

// The three scenarios, merge, platoon and junction. A Scenario owns one episode's roads and the
// departures of its vehicles. All of it is drawn from the seed before anyone drives, so that every
// driver meets the same demand.
#pragma once

#include <utility>

#include "volley/envs/vector_env.hpp"
#include "volley/random.hpp"
#include "volley/traffic/driver.hpp"
#include "volley/traffic/road.hpp"

namespace volley::traffic {

enum ScenarioType { kMerge, kPlatoon, kJunction };

struct ScenarioSettings {
  ScenarioSettings() = default;
  explicit ScenarioSettings(const envs::Arguments& args)
      : layout(ScenarioType(args.at("layout"))),
        density(float(args.at("density"))),
        connected(float(args.at("connected"))),
        heavy(float(args.at("heavy"))),
        entry_seconds(float(args.at("entry_seconds"))),
        seconds(float(args.at("seconds"))),
        turns(float(args.at("turns"))),
        variety(float(args.at("variety"))),
        lights(args.at("lights")) {}

  ScenarioType layout = kMerge;
  float density = 0, connected = 0, heavy = 0, entry_seconds = 0, seconds = 0;
  float turns = 0, variety = 0;
  bool lights = false;
};

// Says when, where and how one vehicle enters the road.
struct Departure {
  float due = 0, along = 0, speed = 0;  // Vehicles that are due at 0 start along the road.
  int road = 0, lane = 0, turn = 0;
  VehicleType type = kCar;
  float power = 1, grip = 1;  // These multiply its acceleration, and its braking and cornering.
  DriverParams params;
  bool connected = false, controlled = false, stalled = false;
  float brakes_at = kFar;  // It makes an emergency stop at this time.
  int slot = -1;
};

class Scenario {
 public:
  std::vector<Road> roads;
  std::vector<Departure> departures;  // They are in the order in which they are due.
  float setback = kFar;               // Buildings on corners stand this far back from the lanes.
  float obstacle = -kFar;             // A stalled vehicle stands this far along lane 0.
  // Background drivers change lane in one jump, notice a vehicle only in the lane of its centre,
  // and leave no room for one that has to merge. So do SUMO's, without its sublane model.
  bool abrupt = false;

  void generate(const ScenarioSettings& settings, uint64_t seed) {
    settings_ = settings, random_ = Random(seed), setback = kFar, obstacle = -kFar;
    roads.clear(), departures.clear();
    if (settings.layout == kMerge) merge();
    if (settings.layout == kPlatoon) platoon();
    if (settings.layout == kJunction) junction();
    std::stable_sort(departures.begin(), departures.end(),
                     [](const Departure& a, const Departure& b) { return a.due < b.due; });
    // These draws come last, so that a seed has the same demand with and without them.
    if (settings.turns > 0) choose_turns();
    abrupt = false;
    if (random_.uniform() < settings.variety) randomise();
  }

  Signal signal(const Road& road, float time) const {
    if (!settings_.lights) return road.minor ? kGiveWay : kPriority;
    const float phase = std::fmod(time + phase_ + (road.minor ? kCycle / 2 : 0), kCycle);
    return phase < kGreenFor ? kGreen : phase < kGreenFor + kAmberFor ? kAmber : kRed;
  }

 private:
  static constexpr float kCycle = 28, kGreenFor = 9, kAmberFor = 3;

  // Describes the traffic of one lane.
  struct Stream {
    int road, lane;
    float speed, density;
    float filled;               // At the start, vehicles stand up to here.
    float controlled;           // Agents drive the connected ones up to here.
    bool ensure_agent = false;  // The first vehicle that an agent could drive is connected.
    float until = kFar;         // The last vehicle is due by this time.
  };

  float uniform(float low, float high) { return low + (high - low) * random_.uniform(); }

  void merge() {
    Road& road = roads.emplace_back();
    road.length = 320, road.limit = 25, road.lanes = 3, road.solid_until = 80, road.ramp_end = 220;
    add_stream({0, 0, 15, 0.7f * settings_.density, uniform(10, 40), 60, true});
    for (int lane : {1, 2})
      add_stream({0, lane, 18, settings_.density, road.length - uniform(0, 30), 60});
  }

  void platoon() {
    Road& road = roads.emplace_back();
    road.length = 450, road.limit = 22, road.lanes = 2, road.solid_until = 260;
    Departure stalled, leader;
    stalled.along = obstacle = uniform(340, 390), stalled.stalled = stalled.connected = true;
    leader.along = 120, leader.speed = 20, leader.brakes_at = uniform(1.5f, 5),
    leader.connected = true;
    departures = {stalled, leader};
    add_stream({0, 0, 20, kFar, 95, 95, true, settings_.entry_seconds});
    add_stream({0, 1, 18, settings_.density, road.length - uniform(0, 30), -kFar});
  }

  void junction() {
    setback = 14, phase_ = uniform(0, kCycle);
    const int agent_road = random_.below(4);
    Vec heading{1, 0};
    for (int index = 0; index < 4; ++index, heading = heading.left()) {
      Road& road = roads.emplace_back();
      road.frame = {{Vec{-kJunctionCentre, -kLaneWidth}.rotated(heading), heading}};
      road.length = 140, road.limit = 14, road.stop_line = 94, road.minor = index % 2;
      const float first = index == agent_road ? uniform(0, 50) : uniform(-20, 50);
      add_stream({index, 0, 11, settings_.density, first, 50, index == agent_road});
    }
  }

  // Only cars turn, since a longer vehicle would sweep across the oncoming lane.
  void choose_turns() {
    for (Departure& one : departures) {
      const float draw = random_.uniform();
      if (one.type == kCar && draw < settings_.turns)
        one.turn = 2 * draw < settings_.turns ? 1 : -1;
    }
  }

  // Draws the drivers and the vehicles' dynamics from wider ranges (domain randomisation; Tobin et
  // al., 2017). One driver in a hundred makes an emergency stop.
  void randomise() {
    abrupt = random_.below(3);
    for (Departure& one : departures) {
      DriverParams& params = one.params;
      params.speed_factor = uniform(0.7f, 1.05f), params.headway = uniform(0.8f, 1.8f);
      params.min_gap = uniform(1.5f, 3), params.accel_factor = uniform(0.6f, 1);
      params.politeness = uniform(0, 0.6f), params.threshold = uniform(0.1f, 0.5f);
      params.lateral_speed = uniform(0.8f, 2), params.crossing_gap = uniform(0.9f, 2);
      if (abrupt) params.yield_decel = 0, params.safe_decel = uniform(3, 6);
      one.power = uniform(0.85f, 1.15f), one.grip = uniform(0.85f, 1.1f);
      if (random_.below(100) == 0) one.brakes_at = min(one.brakes_at, one.due + uniform(2, 12));
    }
  }

  // Adds a lane's departures. Each gap is 0.8 seconds plus an exponential part, which brings their
  // mean to the density.
  void add_stream(Stream stream) {
    for (float along = stream.filled;
         -along < min(settings_.seconds, stream.until) * stream.speed;) {
      Departure& next = departures.emplace_back();
      next.due = max(-along / stream.speed, 0.f), next.along = max(along, 0.f);
      next.road = stream.road, next.lane = stream.lane, next.speed = stream.speed;
      const float draw = random_.uniform();
      next.type = draw >= settings_.heavy ? kCar : draw < 0.6f * settings_.heavy ? kTruck : kBus;
      next.params.speed_factor = uniform(0.8f, 1), next.params.headway = uniform(0.9f, 1.4f);
      next.params.yield_decel = random_.uniform() < 0.3f ? 2 : 0;
      const bool eligible = along <= stream.controlled && next.due <= settings_.entry_seconds;
      next.connected = random_.uniform() < settings_.connected;
      if (eligible && std::exchange(stream.ensure_agent, false)) next.connected = true;
      next.controlled = eligible && next.connected;
      const float min_spacing = kSpecs[next.type].length / 2 + 5 + 0.8f * stream.speed;
      along -=
          min_spacing - max(1000 / stream.density - min_spacing, 0.f) * std::log(random_.uniform());
    }
  }

  ScenarioSettings settings_;
  Random random_{0};
  float phase_ = 0;
};

}  // namespace volley::traffic

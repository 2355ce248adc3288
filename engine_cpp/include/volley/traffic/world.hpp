// One episode of a scenario in Volley's own simulator, as a world of `envs::Batch`.
#pragma once

#include "volley/traffic/scenario.hpp"
#include "volley/traffic/team.hpp"

namespace volley::traffic {

class World {
 public:
  struct Settings : Team::Settings {
    Settings() = default;
    explicit Settings(const envs::Arguments& given) : Team::Settings(given), demand(given) {}

    Demand demand;
  };

  struct Traveller : Vehicle {
    int road = 0, lane = 0;
    float along = 0, brakes_at = kFar;
    Driver driver;
  };

  Scenario scenario;
  Team team;
  std::vector<Traveller> vehicles;  // by road, and on each from the back

  void reset(const Settings& settings, uint64_t seed, const envs::Frame& out) {
    settings_ = settings;
    scenario.draw(settings.demand, seed);
    team.reset(settings, scenario.clearing, ~seed);
    vehicles.clear(), waiting_.clear(), next_ = 0;
    for (Departure& departure : scenario.departures) {
      if (departure.controlled) departure.slot = team.enrol(departure.due);
    }
    admit();
    locate();
    team.radio.tick(vehicles);
    report(out);
  }

  bool step(const float* actions, const envs::Frame& out) {
    const auto gone = [](const Vehicle& vehicle) { return vehicle.fate != kDriving; };
    vehicles.erase(std::remove_if(vehicles.begin(), vehicles.end(), gone), vehicles.end());
    for (size_t index = 0; index < vehicles.size(); ++index) {
      Traveller& vehicle = vehicles[index];
      vehicle.controls = vehicle.slot >= 0 ? Team::controls(actions, vehicle.slot) : drive(index);
    }
    for (int tick = 0; tick < settings_.repeat; ++tick) {
      for (Traveller& vehicle : vehicles) {
        if (vehicle.fate == kDriving) move(vehicle);
      }
      collide();
      team.tick(vehicles);
    }
    if (!team.time_up()) admit();
    locate();
    return report(out);
  }

 private:
  static constexpr float kSightAhead = 100, kSightBehind = 60;  // of background drivers
  static constexpr float kEmergency = 6;                        // m/s²
  static constexpr float kLongest = 13;                         // no box has a longer diagonal

  static Straight lane_frame(const Traveller& vehicle, const Road& road) {
    return {road.at(vehicle.along, (float(vehicle.lane) + 0.5f) * kLaneWidth)};
  }

  bool report(const envs::Frame& out) {
    const auto frame_of = [&](const Vehicle& vehicle) {
      const auto& traveller = static_cast<const Traveller&>(vehicle);
      return lane_frame(traveller, scenario.roads[traveller.road]);
    };
    return team.report(vehicles, frame_of, out);
  }

  Controls drive(size_t index) {
    Traveller& ego = vehicles[index];
    if (ego.stalled) return {};
    const Straight frame = lane_frame(ego, scenario.roads[ego.road]);
    View view;
    const auto look = [&](const Traveller& other) { view.add(ego, other, frame(other.pose)); };
    if (scenario.roads.size() > 1) {
      for (const Traveller& other : vehicles) {
        if (&other != &ego) look(other);
      }
    } else {
      for (size_t i = index + 1; i < vehicles.size(); ++i) {
        if (vehicles[i].along > ego.along + kSightAhead) break;
        look(vehicles[i]);
      }
      for (size_t i = index; i-- > 0 && vehicles[i].along > ego.along - kSightBehind;) look(vehicles[i]);
    }
    const Manner& manner = scenario.departures[ego.id].manner;
    Controls controls = ego.driver.drive(manner, ego, view, settings_.interval());
    if (team.now() >= ego.brakes_at) {
      controls.pedal = -kEmergency / ego.build.braking;
      if (ego.speed == 0) ego.brakes_at = kFar;
    }
    return controls;
  }

  void move(Traveller& vehicle) {
    const Road& road = scenario.roads[vehicle.road];
    vehicle.advance();
    vehicle.along = road.frame(vehicle.pose).at.x;
    const float beyond = vehicle.along + vehicle.build.length / 2 - road.length;
    if (vehicle.slot >= 0 && !road.holds(vehicle.box(), vehicle.lane)) {
      vehicle.fate = kCrashed;
    } else if (beyond >= 0) {
      vehicle.fate = kArrived;
      const float since = std::min(beyond / (vehicle.speed + 0.1f), kTick);
      if (vehicle.slot >= 0) team.arrive(vehicle.slot, team.now() + kTick - since);
    }
  }

  // Vehicles that crash are taken off the road, but an obstacle stays.
  void collide() {
    const bool one_road = scenario.roads.size() == 1;
    // The order dates from the last decision, and a vehicle may have been passed since.
    const float reach = kLongest + scenario.roads[0].limit * settings_.interval();
    for (auto a = vehicles.begin(); a != vehicles.end(); ++a) {
      for (auto b = a + 1; b != vehicles.end() && !(one_road && b->along > a->along + reach); ++b) {
        const Vec apart = b->pose.at - a->pose.at;
        if (apart.dot(apart) > square((a->build.length + b->build.length) / 2 + 1)) continue;
        if (a->fate == kArrived || b->fate == kArrived || !overlap(a->box(), b->box())) continue;
        for (auto vehicle : {a, b}) {
          if (!vehicle->stalled) vehicle->fate = kCrashed;
        }
      }
    }
  }

  // Each lane lets its vehicles in by turns, as soon as there is room.
  void admit() {
    const auto& departures = scenario.departures;
    while (next_ < int(departures.size()) && departures[next_].due <= team.now()) waiting_.push_back(next_++);
    unsigned blocked = 0;
    const auto entered = [&](int id) {
      const unsigned lane = 1u << (4 * departures[id].road + departures[id].lane);
      if (!(blocked & lane) && enter(id)) return true;
      blocked |= lane;
      return false;
    };
    size_t kept = 0;
    for (int id : waiting_) {
      if (!entered(id)) waiting_[kept++] = id;
    }
    waiting_.resize(kept);
  }

  bool enter(int id) {
    const Departure& departure = scenario.departures[id];
    const Road& road = scenario.roads[departure.road];
    Traveller vehicle;
    vehicle.id = id, vehicle.slot = departure.slot, vehicle.road = departure.road;
    vehicle.kind = departure.kind, vehicle.build = kBuilds[departure.kind];
    vehicle.connected = departure.connected, vehicle.stalled = departure.stalled;
    vehicle.along = departure.along, vehicle.speed = departure.speed;
    vehicle.brakes_at = departure.brakes_at;
    const float across = (float(departure.lane) + 0.5f) * kLaneWidth;
    vehicle.pose = road.at(vehicle.along, across);
    for (const Traveller& other : vehicles) {
      if (departure.due == 0) break;
      if (other.road != departure.road || std::abs(road.frame(other.pose).at.y - across) > 3) continue;
      const float gap = other.along - (other.build.length + vehicle.build.length) / 2;
      const float spare = gap - 2 - 0.6f * std::min(other.speed, departure.speed);
      if (spare < 0) return false;
      vehicle.speed = std::min(vehicle.speed, std::sqrt(square(other.speed) + 3 * spare));
    }
    vehicles.push_back(vehicle);
    return true;
  }

  void locate() {
    for (Traveller& vehicle : vehicles) {
      const Road& road = scenario.roads[vehicle.road];
      const Pose pose = road.frame(vehicle.pose);
      vehicle.lane = road.lane_at(pose.at);
      vehicle.place = road.place(pose, vehicle.lane, vehicle.build.length, scenario.signal(road, team.now()));
      vehicle.detour = vehicle.lane == 0 && vehicle.along < scenario.obstacle;
    }
    const auto before = [](const Traveller& a, const Traveller& b) {
      return std::pair(a.road, a.along) < std::pair(b.road, b.along);
    };
    // An insertion sort, since few have changed places.
    for (auto next = vehicles.begin(); next != vehicles.end(); ++next) {
      if (next == vehicles.begin() || !before(*next, next[-1])) continue;
      std::rotate(std::upper_bound(vehicles.begin(), next, *next, before), next, next + 1);
    }
  }

  Settings settings_;
  std::vector<int> waiting_;  // departures that are due, and have found no room
  int next_ = 0;
};

}  // namespace volley::traffic

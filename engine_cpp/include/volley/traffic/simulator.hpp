// Volley's own traffic simulator: one episode of a scenario, as an env of `envs::VectorEnv`. A
// Simulator owns the scenario, every vehicle, and the Agents that observe and reward the controlled
// ones. Start here to read the traffic/ folder.
#pragma once

#include "volley/traffic/agents.hpp"
#include "volley/traffic/scenario.hpp"

namespace volley::traffic {

class Simulator {
 public:
  struct Settings : Agents::Settings {
    Settings() = default;
    explicit Settings(const envs::Arguments& args) : Agents::Settings(args), scenario(args) {
      with_turns = scenario.turns > 0;
    }

    ScenarioSettings scenario;
  };

  struct RoadVehicle : Vehicle {
    int road = 0, lane = 0;
    unsigned lanes = 0;  // This has a bit for each lane that it takes up.
    Pose on_road;        // This takes its route as straight.
    float brakes_at = kFar;
    // These index the nearest vehicle in each lane from -1, or are -1.
    std::array<int, 5> ahead{}, behind{};
    Driver driver;

    float along() const { return on_road.at.x; }
  };

  Scenario scenario;
  Agents agents;
  std::vector<RoadVehicle> vehicles;  // They are sorted by road, and then from the back.

  void reset(const Settings& settings, uint64_t seed, const envs::TimeStep& out) {
    settings_ = settings;
    scenario.generate(settings.scenario, seed);
    agents.reset(settings, scenario.setback, ~seed);
    vehicles.clear(), waiting_.clear(), next_ = 0, view_ = {};
    for (Departure& departure : scenario.departures) {
      if (departure.controlled) departure.slot = agents.add_trip(departure.due);
    }
    spawn_due();
    locate();
    agents.radio.broadcast(vehicles);
    report(out);
  }

  // Applies the agents' actions, [agent][action], for `repeat` ticks of physics.
  bool step(const float* actions, const envs::TimeStep& out) {
    const auto finished = [](const Vehicle& vehicle) { return vehicle.status != kDriving; };
    vehicles.erase(std::remove_if(vehicles.begin(), vehicles.end(), finished), vehicles.end());
    find_neighbours();
    for (RoadVehicle& vehicle : vehicles) {
      if (vehicle.slot >= 0) {
        agents.act(actions, vehicle);
      } else {
        vehicle.controls = drive(vehicle);
      }
    }
    find_close_pairs();
    for (int tick = 0; tick < settings_.repeat; ++tick) {
      for (RoadVehicle& vehicle : vehicles) {
        if (vehicle.status == kDriving) move(vehicle);
      }
      collide();
      agents.tick(vehicles);
    }
    if (!agents.time_up()) spawn_due();
    locate();
    return report(out);
  }

 private:
  static constexpr float kEmergencyDecel = 6;  // This is in m/s².
  static constexpr float kBendDecel = 2.5f;    // The speed limit falls at this rate towards a bend.
  static constexpr int kOvertakeTicks = 12;  // A background driver considers overtaking this often.

  StraightFrame lane_frame(const RoadVehicle& vehicle) const {
    const Road& road = scenario.roads[vehicle.road];
    const Vec middle{vehicle.along(), Road::middle(vehicle.lane)};
    return {vehicle.route.turn ? road.to_world(vehicle.route.bent({middle}))
                               : road.at(middle.x, middle.y)};
  }

  bool report(const envs::TimeStep& out) {
    return agents.report(
        vehicles, [&](const RoadVehicle& vehicle) { return lane_frame(vehicle); }, out);
  }

  // Background drivers find their neighbours in one pass each way, not by looking at everyone.
  void find_neighbours() {
    std::array<int, 3> last{};
    const auto pass = [&](int index, bool new_road, std::array<int, 5>& nearest) {
      if (new_road) last.fill(-1);
      const unsigned lanes = vehicles[index].lanes;
      nearest.front() = nearest.back() = -1;
      for (int lane = 0; lane < 3; ++lane) {
        nearest[lane + 1] = last[lane];
        last[lane] += int(lanes >> lane & 1) * (index - last[lane]);  // This needs no branch.
      }
    };
    const int count = int(vehicles.size());
    for (int i = 0; i < count; ++i) {
      RoadVehicle& own = vehicles[i];
      own.lanes = scenario.abrupt ? 1u << own.lane
                                  : Detection{&own, own.on_road}.lanes(Road::middle(0), kLaneWidth);
      pass(i, i == 0 || vehicles[i - 1].road != own.road, own.behind);
    }
    for (int i = count; i-- > 0;) {
      pass(i, i + 1 == count || vehicles[i + 1].road != vehicles[i].road, vehicles[i].ahead);
    }
  }

  // Returns the controls of a background vehicle.
  Controls drive(RoadVehicle& ego) {
    if (ego.stalled) return {};
    LocalView& view = view_;
    const Vec origin{ego.along(), Road::middle(ego.lane)};
    const auto seen = [&](int index) {
      if (index < 0) return Detection{};
      const RoadVehicle& other = vehicles[index];
      return Detection::parallel(ego, other, {other.on_road.at - origin, other.on_road.heading});
    };
    const bool may_change_lane =
        ego.place.turn || ego.detour || ego.driver.changing_lane() ||
        (agents.ticks() + ego.id * settings_.repeat) % kOvertakeTicks < settings_.repeat;
    for (int lane : {kRight, kOwn, kLeft}) {
      view.ahead[lane] = seen(ego.ahead[ego.lane + lane]);
      view.behind[lane] = seen(may_change_lane ? ego.behind[ego.lane + lane] : -1);
    }
    if (settings_.with_turns) {
      view = {};
      for (const RoadVehicle& other : vehicles) {
        const auto pose = other.straightened_for(ego);
        if (pose && &other != &ego) view.add(ego, other, *pose);
      }
    } else if (scenario.roads.size() > 1) {
      const StraightFrame frame = lane_frame(ego);
      view.crossing = {};
      for (const RoadVehicle& other : vehicles) {
        if (other.road != ego.road) view.add(ego, other, frame(other.pose));
      }
    }
    const DriverParams& params = scenario.departures[ego.id].params;
    Controls controls = ego.driver.drive(params, ego, view, settings_.interval(), may_change_lane);
    if (scenario.abrupt && ego.driver.changing_lane()) {
      const float across = Road::middle(ego.lane + ego.driver.finish_lane_change());
      ego.on_road = {{ego.along(), across}}, controls.steering = 0;
      ego.pose = scenario.roads[ego.road].to_world(ego.on_road);
    }
    if (agents.now() >= ego.brakes_at) {
      controls.pedal = ego.pedal_for(-kEmergencyDecel);
      if (ego.speed == 0) ego.brakes_at = kFar;
    }
    return controls;
  }

  void move(RoadVehicle& vehicle) {
    const Road& road = scenario.roads[vehicle.road];
    if (vehicle.route.turn) {
      vehicle.pose = vehicle.on_road;
      vehicle.advance();
      vehicle.on_road = vehicle.pose;
      vehicle.pose = road.to_world(vehicle.route.bent(vehicle.on_road));
    } else {
      vehicle.advance();
      vehicle.on_road = road.frame(vehicle.pose);
    }
    vehicle.route.along = vehicle.along();
    const float beyond = vehicle.along() + vehicle.spec.length / 2 - road.length;
    if (vehicle.slot >= 0 && !road.contains(vehicle.box_at(vehicle.on_road), vehicle.lane)) {
      vehicle.status = kCrashed;
      agents.leave_road(vehicle);
    } else if (beyond >= 0) {
      vehicle.status = kArrived;
      agents.count_passed(1);
      const float since = min(beyond / (vehicle.speed + 0.1f), kTick);
      if (vehicle.slot >= 0) agents.arrive(vehicle.slot, agents.now() + kTick - since);
    }
  }

  // Lists the pairs that could touch before the next decision (broad-phase collision detection).
  void find_close_pairs() {
    const float seconds = settings_.interval(), slack = 1 + 7 * square(seconds);
    const float farthest =
        scenario.roads.size() > 1 ? kFar : kMaxDiagonal + scenario.roads[0].limit * seconds;
    close_.clear();
    for (auto a = vehicles.begin(); a != vehicles.end(); ++a) {
      for (auto b = a + 1; b != vehicles.end() && b->along() < a->along() + farthest; ++b) {
        const Vec apart = b->pose.at - a->pose.at;
        const Vec closing = b->pose.heading * b->speed - a->pose.heading * a->speed;
        const float reach = (a->spec.length + b->spec.length) / 2 + slack +
                            (std::abs(closing.x) + std::abs(closing.y)) * seconds;
        if (apart.dot(apart) < square(reach)) close_.push_back({&*a, &*b});
      }
    }
  }

  // Vehicles that crash are taken off the road, but an obstacle stays.
  void collide() {
    for (const auto& [a, b] : close_) {
      if (!overlap(a->box(), b->box()) || a->status == kArrived || b->status == kArrived) continue;
      for (Vehicle* vehicle : {a, b}) {
        if (!vehicle->stalled) vehicle->status = kCrashed;
      }
    }
  }

  // Spawns the vehicles that are due. Each lane lets its own in by turns, as soon as there is room.
  void spawn_due() {
    const auto& departures = scenario.departures;
    while (next_ < int(departures.size()) && departures[next_].due <= agents.now()) {
      waiting_.push_back(next_++);
    }
    unsigned blocked = 0;
    const auto entered = [&](int id) {
      const unsigned lane = 1u << (4 * departures[id].road + departures[id].lane);
      if (!(blocked & lane) && try_spawn(id)) return true;
      blocked |= lane;
      return false;
    };
    size_t kept = 0;
    for (int id : waiting_) {
      if (!entered(id)) waiting_[kept++] = id;
    }
    waiting_.resize(kept);
  }

  bool try_spawn(int id) {
    const Departure& departure = scenario.departures[id];
    const Road& road = scenario.roads[departure.road];
    RoadVehicle vehicle;
    vehicle.id = id, vehicle.slot = departure.slot, vehicle.road = departure.road;
    vehicle.type = departure.type, vehicle.spec = kSpecs[departure.type];
    vehicle.spec.acceleration *= departure.power;
    vehicle.spec.braking *= departure.grip, vehicle.spec.cornering *= departure.grip;
    vehicle.route = {int8_t(departure.road), int8_t(departure.turn), departure.along};
    vehicle.connected = departure.connected, vehicle.stalled = departure.stalled;
    vehicle.speed = departure.speed;
    vehicle.brakes_at = departure.brakes_at;
    const float across = Road::middle(departure.lane);
    vehicle.on_road = {{departure.along, across}}, vehicle.pose = road.at(departure.along, across);
    for (const RoadVehicle& other : vehicles) {
      if (departure.due == 0) break;
      if (other.road != departure.road || std::abs(other.on_road.at.y - across) > 3) continue;
      const float gap = other.along() - (other.spec.length + vehicle.spec.length) / 2;
      const float spare = gap - 2 - 0.6f * min(other.speed, departure.speed);
      if (spare < 0) return false;
      vehicle.speed = min(vehicle.speed, std::sqrt(square(other.speed) + 3 * spare));
    }
    vehicles.push_back(vehicle);
    return true;
  }

  // Updates each vehicle's Place, and sorts the vehicles again.
  void locate() {
    for (RoadVehicle& vehicle : vehicles) {
      const Road& road = scenario.roads[vehicle.road];
      const Pose& pose = vehicle.on_road;
      vehicle.lane = road.lane_at(pose.at);
      road.locate(vehicle.place, pose, vehicle.lane, vehicle.spec.length,
                  scenario.signal(road, agents.now()));
      vehicle.detour = vehicle.lane == 0 && vehicle.along() < scenario.obstacle;
      if (const float bend = vehicle.route.to_bend(); bend < kFar) {
        const float shed = 2 * kBendDecel * max(bend - vehicle.speed * settings_.interval(), 0.f);
        vehicle.place.limit = min(road.limit, std::sqrt(square(vehicle.route.bend_speed()) + shed));
      }
    }
    const auto before = [](const RoadVehicle& a, const RoadVehicle& b) {
      return std::pair(a.road, a.along()) < std::pair(b.road, b.along());
    };
    // An insertion sort is quickest, since few have changed places.
    for (auto next = vehicles.begin(); next != vehicles.end(); ++next) {
      if (next == vehicles.begin() || !before(*next, next[-1])) continue;
      std::rotate(std::upper_bound(vehicles.begin(), next, *next, before), next, next + 1);
    }
  }

  Settings settings_;
  std::vector<int> waiting_;  // These departures are due, and have found no room.
  std::vector<std::array<Vehicle*, 2>> close_;
  LocalView view_;  // Background drivers share this, since clearing a new one for each is slow.
  int next_ = 0;
};

}  // namespace volley::traffic

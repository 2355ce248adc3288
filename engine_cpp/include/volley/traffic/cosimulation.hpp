// Co-simulation with another simulator, such as SUMO. A CoSimulation owns a copy of that
// simulator's traffic around the controlled vehicles, which it is given tick by tick, so that
// observations and rewards are the same as in simulator.hpp. The controlled vehicles' bicycle model
// runs here, in the frame of their lanes, and the other simulator follows it.
#pragma once

#include "volley/traffic/agents.hpp"
#include "volley/traffic/path_frame.hpp"
#include "volley/traffic/road.hpp"

namespace volley::traffic {

class CoSimulation {
 public:
  using Settings = Agents::Settings;

  struct VehicleUpdate {
    int id;
    Pose front;  // For a controlled vehicle, the heading is its lane's.
    float speed;
  };

  Agents agents;
  std::vector<Vehicle> vehicles;  // These are on the road, or have ended since the last decision.

  void reset(const Settings& settings, uint64_t seed, const envs::TimeStep&) {
    agents.reset(settings, kFar, seed);
    all_.clear(), vehicles.clear(), controlled_.clear();
    lanes_.assign(settings.slots, {});
  }

  // Only stores the controls. `advance`, `sync` and `report` do the rest of a step.
  bool step(const float* actions, const envs::TimeStep&) {
    const auto finished = [&](int id) { return all_[id].status != kDriving; };
    controlled_.erase(std::remove_if(controlled_.begin(), controlled_.end(), finished),
                      controlled_.end());
    for (int id : controlled_) agents.act(actions, all_[id]);
    return false;
  }

  // Adds a vehicle that has entered the road, and returns its id.
  int add_vehicle(VehicleType type, float length, float width, float speed, bool connected,
                  int slot) {
    Vehicle& vehicle = all_.emplace_back();
    vehicle.id = int(all_.size()) - 1, vehicle.slot = slot, vehicle.connected = connected;
    vehicle.type = type, vehicle.spec = kSpecs[type], vehicle.speed = speed;
    vehicle.spec.length = length, vehicle.spec.width = width, vehicle.place.limit = kFar;
    if (slot >= 0) controlled_.push_back(vehicle.id);
    return vehicle.id;
  }

  Vehicle& vehicle(int id) { return all_.at(id); }

  // Moves a controlled vehicle by one tick. Returns its speed and its offset from the lane's
  // middle.
  std::pair<float, float> advance(int id) {
    Vehicle &own = all_.at(id), body = own;
    body.pose = {{0, own.place.offset}, own.place.heading};
    body.advance();
    own.place.offset = body.pose.at.y, own.place.heading = body.pose.heading;
    return {body.speed, own.place.offset};
  }

  void end(int id, TripStatus status) {
    Vehicle& own = all_.at(id);
    own.status = status;
    if (status == kArrived) agents.arrive(own.slot, agents.now() + kTick);
  }

  // Takes the position and speed of every vehicle nearby, after a tick or at the start.
  void sync(const std::vector<VehicleUpdate>& updates, bool ticked) {
    vehicles.clear();
    for (const VehicleUpdate& update : updates) {
      Vehicle& own = all_.at(update.id);
      own.pose = {update.front.at - update.front.heading * (own.spec.length / 2),
                  update.front.heading.rotated(own.place.heading)};
      own.acceleration = (update.speed - own.speed) / kTick, own.speed = update.speed;
      if (own.slot < 0) vehicles.push_back(own);
    }
    for (int id : controlled_) vehicles.push_back(all_[id]);
    ticked ? agents.tick(vehicles) : agents.radio.broadcast(vehicles);
  }

  // Takes a controlled vehicle's Place, and the middle of its lane behind and ahead of it.
  // Returns whether it is still on the road.
  bool locate(int id, Place place, const std::vector<Vec>& lane) {
    Vehicle& own = all_.at(id);
    // A lane that narrows in one step leads it inwards, as the taper of a real one would.
    const float taper = max(own.place.lane_width - place.lane_width, 0.f) / 2;
    place.offset = own.place.offset - clip(own.place.offset, -taper, taper);
    place.heading = own.place.heading;
    own.place = place;
    lanes_.at(own.slot).move_to(own, lane, agents.ticks());
    const float spare = min(edge_gap(own, kRight), edge_gap(own, kLeft)) + kShoulder;
    if (spare < 0 || place.heading.x <= 0 || place.ends[kOwn] <= 0) own.status = kCrashed;
    return own.status == kDriving;
  }

  // Returns the frame that `locate` has just made for a controlled vehicle.
  PathFrame& frame_of(int id) { return lanes_.at(all_.at(id).slot); }

  // Blocks a lane for a pedestrian until the next tick, with what looks like a standing vehicle.
  void add_obstacle(const Pose& pose) {
    const int id = add_vehicle(kCar, 1, 2, 0, false, -1);
    all_[id].pose = pose;
    vehicles.push_back(all_[id]);
  }

  bool report(const envs::TimeStep& out) {
    for (Vehicle& one : vehicles) one = all_[one.id];
    return agents.report(
        vehicles, [&](const Vehicle& one) -> const PathFrame& { return lanes_[one.slot]; }, out);
  }

 private:
  std::vector<Vehicle> all_;  // These are all the episode's vehicles, by id.
  std::vector<int> controlled_;
  std::vector<PathFrame> lanes_;  // These are by agent slot.
};

}  // namespace volley::traffic

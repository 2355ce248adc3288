#include "envs.hpp"
#include "volley/traffic/world.hpp"

namespace volley::bindings {
namespace {

using Pair = std::array<float, 2>;

Pair pair(traffic::Vec point) { return {point.x, point.y}; }

traffic::Manner manner_of(const envs::Arguments& given) {
  const auto at = [&](const char* name) { return float(given.at(name)); };
  return {at("pace"),      at("headway"),    at("standstill"), at("vigour"),   at("comfort"),
          at("politeness"), at("threshold"), at("imposition"), at("falling_in"), at("courtesy"),
          at("swerve"),    at("margin"),     at("lookout")};
}

// For each vehicle: its id, corners, slot, whether it is connected and whether it has crashed,
// and the senders that it has heard with their messages' ages.
template <class Vehicles>
py::list describe(const Vehicles& vehicles, const traffic::Radio& radio) {
  py::list described;
  for (const traffic::Vehicle& vehicle : vehicles) {
    std::array<Pair, 4> corners;
    for (int index = 0; index < 4; ++index) corners[index] = pair(vehicle.box().corner(index));
    std::map<int, float> heard;
    if (vehicle.slot >= 0) {
      radio.inbox(vehicle.slot, [&](const auto& message, float age) { heard[message.sender] = age; });
    }
    const bool wrecked = vehicle.fate == traffic::kCrashed || vehicle.stalled;
    described.append(py::make_tuple(vehicle.id, corners, vehicle.slot, vehicle.connected, wrecked, heard));
  }
  return described;
}

template <class World>
py::class_<envs::Batch<World>> bind_team(py::module_& module, const char* name) {
  using Batch = envs::Batch<World>;
  return bind_batch<World>(module, name)
      .def("advise",
           [](Batch& batch, const envs::Arguments& given) {
             const traffic::Manner manner = manner_of(given);
             Numbers<float> actions({batch.size(), size_t(batch.shape().agents), size_t(2)});
             std::fill_n(actions.mutable_data(), actions.size(), 0.f);
             for (size_t index = 0; index < batch.size(); ++index) {
               batch.world(index).team.advise(manner, actions.mutable_data(index));
             }
             return actions;
           })
      .def("vehicles", [](Batch& batch, size_t index) {
        const World& world = batch.world(index);
        return describe(world.vehicles, world.team.radio);
      });
}

// For each road: its origin, heading, lanes, length, the ends of its solid line and ramp, and its
// stop line and signal. Then how far the buildings stand back.
py::tuple describe_roads(envs::Batch<traffic::World>& batch, size_t index) {
  const traffic::World& world = batch.world(index);
  py::list roads;
  for (const traffic::Road& road : world.scenario.roads) {
    const traffic::Pose& origin = road.frame.origin;
    roads.append(py::make_tuple(pair(origin.at), pair(origin.heading), road.lanes, road.length,
                                road.solid_until, road.ramp_end, road.stop_line,
                                int(world.scenario.signal(road, world.team.now()))));
  }
  return py::make_tuple(roads, world.scenario.clearing);
}

}  // namespace

void bind_traffic(py::module_& module) {
  module.attr("TRAFFIC") = py::dict("sensed"_a = traffic::kSensed, "message"_a = traffic::kMessage,
                                    "state"_a = traffic::Truth::kSize, "far"_a = traffic::kFar,
                                    "tick"_a = 0.1, "lane_width"_a = traffic::kLaneWidth);
  bind_team<traffic::World>(module, "Traffic").def("roads", &describe_roads);
}

}  // namespace volley::bindings

// Binds the traffic simulator and the co-simulation, and describes their state for drawing.
#include "vector_env.hpp"
#include "volley/traffic/cosimulation.hpp"
#include "volley/traffic/simulator.hpp"

namespace volley::bindings {
namespace {

using namespace volley::traffic;
using Pair = std::array<float, 2>;

Pair to_pair(Vec point) { return {point.x, point.y}; }

DriverParams to_driver_params(const envs::Arguments& args) {
  const auto at = [&](const char* name) { return float(args.at(name)); };
  return {at("pace"),       at("headway"),   at("standstill"), at("vigour"),     at("comfort"),
          at("politeness"), at("threshold"), at("imposition"), at("falling_in"), at("courtesy"),
          at("swerve"),     at("margin"),    at("lookout")};
}

// Returns each vehicle's id, corners and slot, whether it is connected, whether it has crashed, and
// the senders that it has heard with their messages' ages.
template <class Env>
py::list describe_vehicles(envs::VectorEnv<Env>& batch, size_t index) {
  const Radio& radio = batch.env(index).agents.radio;
  py::list described;
  for (const Vehicle& vehicle : batch.env(index).vehicles) {
    std::array<Pair, 4> corners;
    for (int i = 0; i < 4; ++i) corners[i] = to_pair(vehicle.box().corner(i));
    std::map<int, float> heard;
    const auto hear = [&](int sender, const Message&, float age) { heard[sender] = age; };
    if (vehicle.slot >= 0) radio.each_message(vehicle.slot, hear);
    const bool wrecked = vehicle.status == kCrashed || vehicle.stalled;
    described.append(
        py::make_tuple(vehicle.id, corners, vehicle.slot, vehicle.connected, wrecked, heard));
  }
  return described;
}

// Returns the rule-based driver's actions, as [env, agent, action]. Its messages are zeros.
template <class Env>
NumpyArray<float> baseline_actions(envs::VectorEnv<Env>& batch, const envs::Arguments& args,
                                   bool advice) {
  const DriverParams params = to_driver_params(args);
  const envs::Shape& shape = batch.shape();
  NumpyArray<float> actions({batch.size(), size_t(shape.agents), size_t(shape.actions)});
  std::fill_n(actions.mutable_data(), actions.size(), 0.f);
  for (size_t index = 0; index < batch.size(); ++index) {
    batch.env(index).agents.baseline_actions(params, advice, actions.mutable_data(index));
  }
  return actions;
}

// Binds an env whose controlled vehicles are Agents.
template <class Env>
py::class_<envs::VectorEnv<Env>> bind_agents(py::module_& module, const char* name) {
  auto bound = bind_vector_env<Env>(module, name);
  return bound.def("baseline_actions", &baseline_actions<Env>, "params"_a, "advice"_a)
      .def("vehicles", &describe_vehicles<Env>);
}

// Returns each road's origin, heading, lanes, length, the ends of its solid line and ramp, and its
// stop line and signal. Then it returns how far the buildings stand back.
py::tuple describe_roads(envs::VectorEnv<Simulator>& batch, size_t index) {
  const Simulator& env = batch.env(index);
  py::list roads;
  for (const Road& road : env.scenario.roads) {
    const Pose& origin = road.frame.origin;
    roads.append(py::make_tuple(to_pair(origin.at), to_pair(origin.heading), road.lanes,
                                road.length, road.solid_until, road.ramp_end, road.stop_line,
                                int(env.scenario.signal(road, env.agents.now()))));
  }
  return py::make_tuple(roads, env.scenario.setback);
}

// This batch holds one env, since each needs an external simulator of its own.
using CoSimBatch = envs::VectorEnv<CoSimulation>;

int add_vehicle(CoSimBatch& batch, int type, Pair size, float speed, bool connected, int slot) {
  require(type >= kCar && type <= kBus, "there is no such vehicle type");
  return batch.env(0).add_vehicle(VehicleType(type), size[0], size[1], speed, connected, slot);
}

// Each vehicle is given as its id, its front, its heading in compass degrees, and its speed.
void sync_vehicles(CoSimBatch& batch,
                   const std::vector<std::tuple<int, Pair, float, float>>& vehicles, bool ticked) {
  std::vector<CoSimulation::VehicleUpdate> updates;
  for (const auto& [id, front, degrees, speed] : vehicles) {
    const float angle = degrees * float(M_PI / 180);
    updates.push_back({id, {{front[0], front[1]}, {std::sin(angle), std::cos(angle)}}, speed});
  }
  batch.env(0).sync(updates, ticked);
}

// `source` has the fields of a Place, and as its `shape` the points of the lane's middle.
bool locate_vehicle(CoSimBatch& batch, int id, const py::object& source) {
  const auto number = [&](const char* name) { return source.attr(name).cast<float>(); };
  Place place;
  place.lane_width = number("lane_width"), place.limit = number("limit");
  place.ends = source.attr("ends").cast<std::array<float, 3>>();
  place.opens = number("opens"), place.turn = std::clamp(int(number("turn")), -1, 1);
  place.remaining = number("remaining"), place.line = number("line");
  place.signal = Signal(number("signal"));
  std::vector<Vec> lane;
  for (const auto& [x, y] : source.attr("shape").cast<std::vector<Pair>>()) lane.push_back({x, y});
  return batch.env(0).locate(id, place, lane);
}

// Each conflict is given as the other's id, the two distances to it, and the other's side.
void add_conflicts(CoSimBatch& batch, int id,
                   const std::vector<std::tuple<int, float, float, float>>& conflicts) {
  CoSimulation& env = batch.env(0);
  for (const auto& [other, own, its, side] : conflicts)
    env.frame_of(id).add_conflict(env.vehicle(other), own, its, side);
}

void add_obstacle(CoSimBatch& batch, Pair at, Pair heading) {
  batch.env(0).add_obstacle({{at[0], at[1]}, {heading[0], heading[1]}});
}

void bind_cosimulation(py::module_& module) {
  bind_agents<CoSimulation>(module, "CoSimulation")
      .def("now", [](CoSimBatch& batch) { return batch.env(0).agents.now(); })
      .def("add_trip",
           [](CoSimBatch& batch, float due) { return batch.env(0).agents.add_trip(due); })
      .def("join", &add_vehicle)
      .def("advance", [](CoSimBatch& batch, int id) { return batch.env(0).advance(id); })
      .def("set_offset", [](CoSimBatch& batch, int id,
                            float offset) { batch.env(0).vehicle(id).place.offset = offset; })
      .def("end", [](CoSimBatch& batch, int id,
                     bool arrived) { batch.env(0).end(id, arrived ? kArrived : kCrashed); })
      .def("sync", &sync_vehicles)
      .def("locate", &locate_vehicle)
      .def("add_conflicts", &add_conflicts)
      .def("add_obstacle", &add_obstacle)
      .def("count_passed",
           [](CoSimBatch& batch, int count) { batch.env(0).agents.count_passed(count); })
      .def("report", [](CoSimBatch& batch) { return batch.env(0).report(batch.time_step(0)); })
      .def("time_up", [](CoSimBatch& batch) { return batch.env(0).agents.time_up(); });
}

}  // namespace

void bind_traffic(py::module_& module) {
  module.attr("TRAFFIC") = py::dict("sensed"_a = kSensedSize, "risk"_a = kRiskSize,
                                    "message"_a = kMessageSize, "state"_a = CriticState::kSize,
                                    "far"_a = kFar, "tick"_a = 0.1, "lane_width"_a = kLaneWidth);
  py::list sizes;
  for (const VehicleSpec& spec : kSpecs) sizes.append(Pair{spec.length, spec.width});
  module.attr("TRAFFIC")["sizes"] = sizes;
  bind_cosimulation(module);
  bind_agents<Simulator>(module, "Traffic").def("roads", &describe_roads);
}

}  // namespace volley::bindings

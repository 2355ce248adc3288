#include "volley/envs/particles.hpp"

#include "envs.hpp"

namespace volley::bindings {
namespace {

using Pairs = std::vector<std::array<double, 2>>;

template <class World>
void bind_particle_world(py::module_& module, const char* name) {
  bind_batch<World>(module, name)
      // Both take or give the agents and then the landmarks, and the goal.
      .def("place",
           [](envs::Batch<World>& batch, size_t index, const Pairs& places, int goal) {
             World& world = batch.world(index);
             const size_t agents = world.agents.size(), landmarks = world.landmarks.size();
             require(places.size() == agents + landmarks, "there must be one place for each body");
             require(goal >= 0 && size_t(goal) < landmarks, "the goal must be a landmark");
             for (size_t i = 0; i < places.size(); ++i) {
               envs::Point& point = i < agents ? world.agents[i] : world.landmarks[i - agents];
               point = {places[i][0], places[i][1]};
             }
             world.goal = goal;
             world.observe(batch.frame(index));
           })
      .def("places", [](envs::Batch<World>& batch, size_t index) {
        const World& world = batch.world(index);
        Pairs places;
        for (const auto* points : {&world.agents, &world.landmarks}) {
          for (envs::Point point : *points) places.push_back({point.x, point.y});
        }
        return std::pair(places, world.goal);
      });
}

}  // namespace

void bind_particles(py::module_& module) {
  bind_particle_world<envs::Spread>(module, "Spread");
  bind_particle_world<envs::Adversary>(module, "Adversary");
}

}  // namespace volley::bindings

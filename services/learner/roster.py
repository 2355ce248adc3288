"""What the learner tells the services: their peers, and how much to play."""

from volley import machine
from volley.config.schema import RunConfig
from volley.errors import Halt
from volley.fleet.shares import config_checksum, games_each, groups_each
from volley.wire.messages import Role, Roster

from .members import Members

_MUSTER_SECONDS = 20.0
_ROLL_CALL_SECONDS = 1.5  # for every service to beat, after a start
_ALONE = 10  # times `limits.stall_seconds`


class Rosters:
    def __init__(self, config: RunConfig, members: Members, now: float) -> None:
        self.current = Roster(config_checksum=config_checksum(config.model_dump()))
        self._config, self._members, self._started = config, members, now
        self._cores = machine.cores()
        needed: list[Role] = ["gpu_worker", "actor"] if config.signatures() else ["actor"]
        self._last_had = dict.fromkeys(needed, now)

    def ready(self, now: float) -> bool:
        """After a restart, a roster that lacks peers who have yet to beat would cut live routes."""
        return bool(self.current.workers) or now - self._started >= _ROLL_CALL_SECONDS

    def update(self, now: float, *, hold: bool, directive: bytes) -> None:
        members, fleet, old = self._members, self._config.fleet, self.current
        # Actors that are still starting count, or the first would take every game.
        expected = fleet.actors if now - self._started < _MUSTER_SECONDS else 0
        actors, threads = max(len(members.of("actor")), expected), fleet.worker_threads
        self.current = Roster(
            dispatchers=members.peers("dispatcher"),
            workers=members.peers("gpu_worker"),
            games=games_each(
                wanted=fleet.games,
                worker_rate=members.worker_rate(),
                threads=threads,
                actors=actors,
            ),
            groups=groups_each(
                most=fleet.groups, threads=threads, actors=actors, cores=self._cores
            ),
            config_checksum=old.config_checksum,
            hold=hold,
            directive=directive,
            directive_version=old.directive_version + (directive != old.directive),
        )

    def halt_if_alone(self, now: float) -> None:
        """For a fleet with no supervisor, where nobody else would end a run that cannot play."""
        for role, last_had in self._last_had.items():
            if self._members.of(role):
                self._last_had[role] = now
            elif now - last_had > (limit := _ALONE * self._config.limits.stall_seconds):
                raise Halt(
                    f"The run is saved and stopped, because it has had no {role} for {limit:.0f} "
                    f"seconds. `docker compose logs {role}` has that service's error."
                )

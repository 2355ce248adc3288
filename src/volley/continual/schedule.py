"""Which stage is played when. Time is cut into blocks, and the directive is a block's number."""

from volley.continual.config import Config


class Schedule:
    def __init__(self, config: Config) -> None:
        self._settings = settings = config.schedule
        each = list(range(len(config.stages())))
        again = [0] if len(each) > 1 and not settings.episodes else []
        self._order = settings.order or each + again

    def block(self, progress: float, episodes: int) -> int:
        """Past the horizon the last block goes on. Blocks of episodes go round for ever."""
        if self._settings.together:
            return 0
        if self._settings.episodes:
            return episodes // self._settings.episodes
        return min(int(progress * len(self._order)), len(self._order) - 1)

    def stages(self, block: int) -> list[int]:
        if self._settings.together:
            return sorted(set(self._order))
        return [self._order[block % len(self._order)]]

import time

from volley.mappo.learner import Mappo


class Sluggish(Mappo):
    def step(self, progress):
        if losses := super().step(progress):
            time.sleep(0.2)
        return losses


def learner(config):
    return Sluggish(config)

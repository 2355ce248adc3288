from volley.plugin import Learner
from volley.wire.messages import Job


class Echo(Learner):
    def __init__(self):
        self.stage, self.squares = 1, 0
        self.waiting = [Job(id=n, kind="square", seed=n) for n in (1, 2, 3)]

    def directive(self):
        return bytes([self.stage])

    def add(self, experience, total_rows):
        self.stage = min(3, experience.parts[0][0] + 1)

    def jobs(self):
        jobs, self.waiting = self.waiting, []
        return jobs

    def job_done(self, job, result):
        self.squares += result[0]

    def weights(self):
        return {}

    def statistics(self):
        return {"stage": self.stage, "squares": self.squares}


def learner(config):
    return Echo()

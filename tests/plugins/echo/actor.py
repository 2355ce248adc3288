from volley.plugin import Experience


class Echo:
    """Returns each directive as a game."""

    steps = 0

    def __init__(self):
        self.directive = self.returned = b""

    def steer(self, games, directive):
        self.directive = directive

    def request(self):
        return None

    def collect(self):
        if self.directive == self.returned:
            return None
        self.returned = self.directive
        return Experience(1, 1, [self.directive])


class Square:
    def __init__(self, job):
        self.seed = job.seed

    def request(self):
        return None

    def result(self):
        return bytes([self.seed**2])


def group(config, seed):
    if config.crash:
        raise ValueError("this actor was asked to crash")
    return Echo()


def job(config, job):
    return Square(job)

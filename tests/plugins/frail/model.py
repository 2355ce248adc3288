import torch

from volley.alphazero.config import MODEL
from volley.alphazero.model import PolicyValue


class Frail(PolicyValue):
    def native(self, weights):
        net, config = super().native(weights), self._config

        def evaluate(rows):
            if len(rows) > config.most_rows:
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
            if len(rows) != 64:  # the check of new weights
                config.hang_if("gpu_worker")
            return net(rows)

        return evaluate


def models(config):
    return {MODEL: Frail(config)}

"""Exports the public contracts between an algorithm and the fleet.

`docs/extending.md` is the guide.

Start with `Algorithm`. It names the algorithm's `RunConfig`, and makes the three parts that run in
different processes: a `RolloutGroup` in each actor, a `Model` in each worker, and one `Learner`.
`Game`, `NetShape` and `PolicyShape` are for a user's own board game and network.
Importing this package does not import torch.
"""

from volley.errors import BadInput, Failure, Finished, Halt
from volley.plugin.algorithm import Algorithm
from volley.plugin.clients import ClientAgent, Decision, Deployment, Record
from volley.plugin.config import (
    MINARI_PREFIX,
    ClonedWeights,
    ConfigSection,
    MemoryNeeds,
    RowSpec,
    RunConfig,
    Signature,
)
from volley.plugin.game import Game, NetShape, Symmetry
from volley.plugin.learner import (
    DirectsActors,
    HandlesRequests,
    IssuesJobs,
    KeepsReplay,
    Learner,
    LearnerContext,
    LearnerState,
    ReportsMetrics,
    StopsRun,
    TracksVersions,
    WarmStarts,
)
from volley.plugin.model import Array, Evaluate, Model, Tensors
from volley.plugin.policy_shape import PolicyShape
from volley.plugin.rollouts import (
    LATEST,
    MAX_EXPERIENCE_BYTES,
    MAX_JOB_BYTES,
    MAX_REQUEST_BYTES,
    YIELD,
    Experience,
    InferenceRequest,
    InferenceTask,
    Job,
    JobTask,
    RolloutGroup,
)
from volley.plugin.study import Study, StudyAxis, StudyMetric, StudySubject, StudyVariant
from volley.plugin.trained import EvalRequest, Evaluation, Export, ExportRequest, Run
from volley.plugin.views import Download, Handler, ScoreMetric, Views

__all__ = [
    "LATEST",
    "MAX_EXPERIENCE_BYTES",
    "MAX_JOB_BYTES",
    "MAX_REQUEST_BYTES",
    "MINARI_PREFIX",
    "YIELD",
    "Algorithm",
    "Array",
    "BadInput",
    "ClientAgent",
    "ClonedWeights",
    "ConfigSection",
    "Decision",
    "Deployment",
    "DirectsActors",
    "Download",
    "EvalRequest",
    "Evaluate",
    "Evaluation",
    "Experience",
    "Export",
    "ExportRequest",
    "Failure",
    "Finished",
    "Game",
    "Halt",
    "Handler",
    "HandlesRequests",
    "InferenceRequest",
    "InferenceTask",
    "IssuesJobs",
    "Job",
    "JobTask",
    "KeepsReplay",
    "Learner",
    "LearnerContext",
    "LearnerState",
    "MemoryNeeds",
    "Model",
    "NetShape",
    "PolicyShape",
    "Record",
    "ReportsMetrics",
    "RolloutGroup",
    "RowSpec",
    "Run",
    "RunConfig",
    "ScoreMetric",
    "Signature",
    "StopsRun",
    "Study",
    "StudyAxis",
    "StudyMetric",
    "StudySubject",
    "StudyVariant",
    "Symmetry",
    "Tensors",
    "TracksVersions",
    "Views",
    "WarmStarts",
]

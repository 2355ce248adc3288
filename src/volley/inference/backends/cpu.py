"""Runs a model on a CPU, with whichever back end is fastest. Each call uses one thread."""

import io
import logging
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from volley.inference.backends.race import first_that_agrees, race
from volley.plugin import Array, Evaluate, Model, Tensors

_EXAMPLE_ROWS = 64
_TIMING_SECONDS = 0.05


def _torch(model: Model, weights: Tensors, dtype: torch.dtype = torch.float32) -> Evaluate:
    module = model.module(weights).to(dtype)

    @torch.inference_mode()
    def evaluate(rows: Array) -> Array:
        inputs = torch.tensor(rows)
        outputs: torch.Tensor = module(inputs.to(dtype) if inputs.is_floating_point() else inputs)
        return outputs.float().numpy()

    return evaluate


def _export_onnx(model: Model, weights: Tensors) -> bytes:
    file = io.BytesIO()
    # The tracing exporter is deprecated, but takes a tenth of a second where the other takes many.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.module(weights),
            (torch.tensor(model.examples(2)),),
            file,  # type: ignore[arg-type]
            input_names=["rows"],
            output_names=["outputs"],
            dynamic_axes={"rows": {0: "batch"}, "outputs": {0: "batch"}},
            dynamo=False,
        )
    return file.getvalue()


def _onnx_session(graph: bytes) -> Evaluate:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda rows: session.run(None, {"rows": rows})[0]


@contextmanager
def _quiet_root_logger() -> Iterator[None]:
    """Hides the advice that ONNX Runtime's quantiser logs on every call."""
    root = logging.getLogger()
    level = root.level
    root.setLevel(logging.ERROR)
    try:
        yield
    finally:
        root.setLevel(level)


def _onnx_int8(model: Model, weights: Tensors) -> Evaluate:
    """Quantises the model's convolutions to int8, calibrated on its example rows."""
    from onnxruntime import quantization, set_default_logger_severity

    set_default_logger_severity(3)  # Calibration warns of the tensors that it does not use.
    batches = iter([{"rows": model.examples(4 * _EXAMPLE_ROWS)}])

    class Calibration:
        def get_next(self) -> dict[str, Array] | None:
            return next(batches, None)

    with tempfile.TemporaryDirectory() as folder, _quiet_root_logger():
        fp32, int8 = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        fp32.write_bytes(_export_onnx(model, weights))
        quantization.quantize_static(
            fp32,
            int8,
            Calibration(),
            op_types_to_quantize=["Conv", "Relu"],
            per_channel=True,
            reduce_range=True,  # Without VNNI, full-range products overflow.
            activation_type=quantization.QuantType.QUInt8,
        )
        return _onnx_session(int8.read_bytes())


BACKENDS: dict[str, Callable[[Model, Tensors], Evaluate | None]] = {
    "native": lambda model, weights: model.native(weights),
    "native-int16": lambda model, weights: model.quantised(weights),
    "onnx": lambda model, weights: _onnx_session(_export_onnx(model, weights)),
    "onnx-int8": _onnx_int8,
    "torch": _torch,
    "torch-bf16": lambda model, weights: _torch(model, weights, torch.bfloat16),
}


def rows_per_second(evaluate: Evaluate, rows: Array, seconds: float) -> float:
    """Returns the rows for each CPU-second of this thread, so other busy processes do not count."""
    evaluate(rows)
    started, calls = time.thread_time(), 0
    while (elapsed := time.thread_time() - started) < seconds:
        evaluate(rows)
        calls += 1
    return calls * len(rows) / elapsed


class FastestBackend:
    """Loads weights into the fastest back end that agrees with fp32 torch.

    The back ends are timed once. Agreement is checked for every version, because rounding that is
    harmless for young weights may not be for trained ones. A back end that fails is dropped for
    good.

    Args:
        model: The model to run.
        choice: A key of `BACKENDS` to use without any timing, or `auto`.
    """

    def __init__(self, model: Model, choice: str = "auto") -> None:
        torch.set_num_threads(1)
        self._model, self._rows = model, model.examples(_EXAMPLE_ROWS)
        self._ranking = [] if choice == "auto" else list(dict.fromkeys([choice, "torch"]))
        self.name = choice

    def load(self, weights: Tensors) -> Evaluate:
        self._ranking = self._ranking or self._rank_by_speed(weights)
        expected = _torch(self._model, weights)(self._rows)
        self.name, evaluate = first_that_agrees(
            self._ranking,
            lambda name: BACKENDS[name](self._model, weights),
            self._rows,
            expected,
            self._model.tolerance,
        )
        return evaluate

    def _rank_by_speed(self, weights: Tensors) -> list[str]:
        best = 0.0

        def rate(name: str) -> float | None:
            nonlocal best
            if not (evaluate := BACKENDS[name](self._model, weights)):
                return None
            # A few rows come first, since an emulated back end can take seconds for all.
            measured = rows_per_second(evaluate, self._rows[:8], _TIMING_SECONDS / 5)
            if measured > best / 8:
                measured = rows_per_second(evaluate, self._rows, _TIMING_SECONDS)
            best = max(best, measured)
            return measured

        rates = race(BACKENDS, rate, "rows per CPU-second")
        return sorted(rates, key=rates.__getitem__, reverse=True)

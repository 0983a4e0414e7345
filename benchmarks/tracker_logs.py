"""Simulated logs in each tracker's format, with the tracker's own way of reading them whole. For reading.py."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

RUNS, STEPS = 10, 2000


def history(run):
    for step in range(1, STEPS + 1):
        evaluation = {"eval_loss": 3 + 1 / step + run / 100} if step % 100 == 0 else {}
        yield step, {"train_loss": 3 + 1 / step, "tokens": 1024.0 * step, "learning_rate": 1e-3, **evaluation}


@contextmanager
def tensorboard(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from torch.utils.tensorboard import SummaryWriter

    for run in range(RUNS):
        with SummaryWriter(folder / str(run), max_queue=100_000) as writer:
            for step, values in history(run):
                for tag, value in values.items():
                    writer.add_scalar(tag, value, step)
    yield folder, lambda: [EventAccumulator(str(run), {"scalars": 0}).Reload() for run in folder.iterdir()]


def mlflow_store(uri, folder):
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(uri)
    experiment = client.create_experiment("ladder", artifact_location=str(folder / "artifacts"))
    for run in range(RUNS):
        run_id = client.create_run(experiment).info.run_id
        metrics = [Metric(key, value, step, step) for step, values in history(run) for key, value in values.items()]
        for start in range(0, len(metrics), 1000):
            client.log_batch(run_id, metrics[start : start + 1000])
        client.set_terminated(run_id)
    return lambda: [
        client.get_metric_history(run.info.run_id, key)
        for run in client.search_runs([experiment])
        for key in run.data.metrics
    ]


@contextmanager
def mlflow_database(folder):
    yield folder, mlflow_store(f"sqlite:///{folder}/mlflow.db", folder)


@contextmanager
def mlflow_folder(folder):
    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    yield folder, mlflow_store((folder / "mlruns").as_uri(), folder)


@contextmanager
def wandb_api(folder):
    import wandb

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from runs.wandb_server import KEY, serving

    runs = [
        {"id": f"r{run}", "name": f"r{run}", "state": "finished", "config": {}, "summary": {}} for run in range(RUNS)
    ]
    for index, run in enumerate(runs):
        run["history"] = [{"_step": step, **values} for step, values in history(index)]
    with serving(runs) as (address, _):
        os.environ |= {"WANDB_BASE_URL": address, "WANDB_API_KEY": KEY}
        os.environ |= {f"WANDB_{name}": str(folder) for name in ("DIR", "CACHE_DIR", "CONFIG_DIR")}
        yield (
            "wandb:team/ladder",
            lambda: [list(run.scan_history()) for run in wandb.Api().runs("team/ladder", lazy=False)],
        )
        wandb.teardown()


@contextmanager
def trainer(folder):
    from transformers import TrainerState

    for run in range(RUNS):
        (folder / str(run)).mkdir()
        entries = [{"step": step, "loss": values.pop("train_loss"), **values} for step, values in history(run)]
        state = TrainerState(global_step=STEPS, max_steps=STEPS, log_history=entries)
        state.save_to_json(folder / str(run) / "trainer_state.json")
    yield folder, lambda: [TrainerState.load_from_json(state) for state in folder.glob("*/trainer_state.json")]


@contextmanager
def lightning(folder):
    """Lightning has no reader; its guides use pandas."""
    import pandas
    from pytorch_lightning.loggers import CSVLogger

    for run in range(RUNS):
        logger = CSVLogger(folder, version=run)
        logger.log_hyperparams({"n_params": 1000 * (run + 1)})
        for step, values in history(run):
            logger.log_metrics(values, step)
        logger.finalize("success")
    yield folder, lambda: [pandas.read_csv(file) for file in folder.rglob("metrics.csv")]


CASES = {
    "TensorBoard": tensorboard,
    "MLflow database": mlflow_database,
    "MLflow folder": mlflow_folder,
    "W&B API stand-in": wandb_api,
    "Trainer": trainer,
    "Lightning (pandas)": lightning,
}

"""Logs that TensorBoard, Hugging Face's Trainer and Lightning write while tiny models train."""

import shutil
import sys

import numpy as np
import pytest

from runs.tables import count_runs, found, refusal, snapshot
from scaleplan.runs.reading import read_runs

torch = pytest.importorskip("torch")
boards = pytest.importorskip("torch.utils.tensorboard")


def write_events(folder, steps, offset=0.0, suffix=""):
    with boards.SummaryWriter(folder, filename_suffix=suffix, max_queue=100_000) as writer:
        for step in steps:
            writer.add_scalar("val/loss", 4 - step / 2**14 + offset, step, new_style=step % 2)
            if step % 7 == 0:
                writer.add_scalar("tokens", 1024 * step, step)
        writer.add_text("notes", "not a number")
        writer.add_hparams({"n_params": 1e6, "api_key": "hunter2"}, {"hparam/score": 1})


def test_events_are_not_sampled_and_tokens_are_found_between_their_steps(tmp_path):
    write_events(tmp_path / "a", range(1, 10_502))
    before = snapshot(tmp_path)
    runs = read_runs(tmp_path)
    steps = np.arange(1, 10_502)
    assert runs["loss"].tolist() == (4 - steps / 2**14).tolist()
    assert runs["tokens"].tolist() == (1024 * steps).tolist()
    assert (set(runs["run"]), set(runs["params"])) == ({"a"}, {1e6})
    assert "hunter2" not in runs.table.write_csv()
    assert snapshot(tmp_path) == before


def test_a_restart_replaces_what_the_lost_attempt_logged(tmp_path):
    write_events(tmp_path / "a", range(1, 101), offset=0.5, suffix=".1")
    write_events(tmp_path / "a", range(51, 81), suffix=".2")
    runs = read_runs(tmp_path)
    assert runs["loss"].tolist() == [4 - step / 2**14 + 0.5 * (step <= 50) for step in range(1, 81)]
    assert "restart" in found(runs)


def test_phases_in_their_own_folders_are_one_run(tmp_path):
    for phase, loss in (("train", 2.0), ("validation", 2.5)):
        with boards.SummaryWriter(tmp_path / "a" / phase) as writer:
            writer.add_scalar("epoch_loss", loss, 10)
    runs = read_runs(tmp_path, assume={"params": "1M", "batch_size": 100})
    assert runs.table.select("run", "tokens", "loss").rows() == [("a", 1000, 2.5)]
    assert "restart" not in found(runs)


@pytest.mark.parametrize(("metric", "kept"), [("train/grad_norm", ["a", "b"]), ("train/loss", ["a"])])
def test_only_a_loss_that_ends_infinite_marks_a_run_as_diverged(tmp_path, metric, kept):
    for run, last in (("a", 2.5), ("b", np.inf)):
        with boards.SummaryWriter(tmp_path / run) as writer:
            writer.add_scalar("val/loss", 2.5, 10)
            writer.add_scalar(metric, last, 10)
    assert read_runs(tmp_path, assume={"params": "1M", "batch_size": 100})["run"].tolist() == kept


def test_damaged_events_are_read_up_to_the_damage(tmp_path):
    write_events(tmp_path, range(1, 101))
    (file,) = tmp_path.glob("events*")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    runs = read_runs(file)
    assert 40 < len(runs) < 60
    assert "damaged-log" in found(runs)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    folder, results = tmp_path_factory.mktemp("trainer"), {}
    examples = [{"input_ids": ids, "labels": ids} for ids in torch.randint(50, (64, 8), generator=torch.manual_seed(0))]
    for width in (8, 16):
        model = transformers.GPT2LMHeadModel(
            transformers.GPT2Config(vocab_size=50, n_positions=8, n_embd=width, n_layer=1, n_head=1)
        )
        arguments = transformers.TrainingArguments(
            folder / f"width-{width}",
            max_steps=12,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=2,
            eval_strategy="steps",
            eval_steps=2,
            logging_steps=5,
            save_steps=6,
            include_num_input_tokens_seen="all" if width == 8 else "no",
            report_to="tensorboard",
            use_cpu=True,
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, arguments, train_dataset=examples, eval_dataset=examples[:4])
        trainer.train()
        results[f"width-{width}"] = (model, trainer.evaluate()["eval_loss"])
        trainer.save_state()
    return folder, results


def test_trainer_gives_its_last_evaluation_its_tokens_and_its_size(trained):
    folder, results = trained
    runs = read_runs(folder, checkpoints="drop")
    expected = [(name, model.num_parameters(), 12 * 4 * 8, loss) for name, (model, loss) in sorted(results.items())]
    assert runs.table.select("run", "params", "tokens", "loss").rows() == expected
    assert runs.param_count == "total"
    assert not {"train_loss", "total_flos", "flops"} & set(runs.table.columns)


def test_trainer_without_its_weights_counts_from_its_flops(trained, tmp_path):
    folder, results = trained
    runs = read_runs(shutil.copy(folder / "width-8" / "trainer_state.json", tmp_path))
    assert set(runs["params"]) == {results["width-8"][0].num_parameters(exclude_embeddings=True)}
    assert runs.param_count == "non-embedding"


def test_a_trainer_that_stopped_at_a_checkpoint_is_unfinished(trained, tmp_path):
    shutil.copytree(trained[0] / "width-8" / "checkpoint-6", tmp_path / "checkpoint-6")
    assert "of the planned length" in refusal(tmp_path)


def test_a_folder_of_two_trackers_asks(trained, tmp_path):
    shutil.copytree(trained[0], tmp_path / "out")
    write_events(tmp_path / "boards", range(1, 9))
    assert "--tracker trainer" in refusal(tmp_path)
    assert count_runs(read_runs(tmp_path, tracker="trainer")) == 2


@pytest.mark.parametrize("logger", ["CSVLogger", "TensorBoardLogger"])
def test_lightning_joins_a_resumed_run_and_keeps_another_apart(tmp_path, logger):
    lightning = pytest.importorskip("pytorch_lightning")

    class Model(lightning.LightningModule):
        def __init__(self, n_params, batch_size=4, seq_len=16):
            super().__init__()
            self.save_hyperparameters()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            self.log("train_loss", 9.0)
            return self.weight.sum()

        def validation_step(self, batch):
            self.log("val_loss", 4 - self.global_step / 64, batch_size=1)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    def fit(n_params, epochs, checkpoint=None):
        trainer = lightning.Trainer(
            logger=getattr(lightning.loggers, logger)(tmp_path),
            max_epochs=epochs,
            log_every_n_steps=3,
            accelerator="cpu",
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(Model(n_params), torch.ones(4), torch.ones(1), ckpt_path=checkpoint)
        return trainer.checkpoint_callback.best_model_path

    fit(1000, 6, checkpoint=fit(1000, 3))
    fit(2000, 6)
    runs = read_runs(tmp_path)
    expected = [(size, step * 64, 4 - step / 64) for size in (1000, 2000) for step in range(4, 25, 4)]
    assert runs.table.select("params", "tokens", "loss").rows() == expected
    assert count_runs(runs) == 2


@pytest.mark.parametrize(
    ("module", "extra", "file"),
    [
        ("wandb.proto.wandb_internal_pb2", "wandb", "run-a.wandb"),
        ("tensorboard.compat.proto.event_pb2", "tensorboard", "events.out.tfevents.1"),
        ("yaml", "lightning", "metrics.csv"),
        ("mlflow", "mlflow", None),
    ],
)
def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch, module, extra, file):
    monkeypatch.setitem(sys.modules, module, None)
    for name in filter(None, (file, "hparams.yaml")):
        (tmp_path / name).touch()
    assert f'pip install ".[{extra}]"' in refusal(tmp_path if file else "mlflow:http://127.0.0.1")

"""python -m baselines.imitate"""

from pathlib import Path

import click
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from tqdm import trange

from baselines.cli import Command, Count, refuse_existing, seed_option
from baselines.common.networks import adam, descend, head, trunk
from baselines.training.export import to_onnx
from baselines.training.folder import write_atomically
from soccer_envs import Batch, Policy, load_policy, make_game

MATCHES = 512
LEARNING_RATE = 1e-2


class Student(nn.Module):
    def __init__(self, teacher: Policy) -> None:
        super().__init__()
        self.sizes = [*teacher.choice_counts, teacher.parameter_count]
        self.layers = nn.Sequential(trunk(teacher.feature_count, [64, 32], nn.Tanh), head(32, sum(self.sizes)))

    def forward(self, obs: Tensor) -> tuple[Tensor, ...]:
        """Scores and parameters."""
        return self.layers(obs).split(self.sizes, -1)


def imitate(teacher: Policy, steps: int, seed: int) -> Student:
    """The student plays, and learns what the teacher would have done in its place (DAgger)."""
    torch.manual_seed(seed)
    student, reader = Student(teacher), torch.tensor(teacher.game.parameter_kinds(teacher.side))
    optimizer = adam(student.parameters(), LEARNING_RATE)
    with Batch(teacher.game, MATCHES, threads=1) as batch:
        obs, _ = batch.reset(seed)
        for step in trange(steps, disable=None):
            scores, params = student(torch.from_numpy(obs))
            wanted = {key: torch.from_numpy(rows) for key, rows in teacher(obs.reshape(-1, obs.shape[-1])).items()}
            # Each parameter counts alike, however rarely its kind is played.
            in_use = wanted["kind"][:, None] == reader
            misfit = ((params.flatten(0, 1) - wanted["params"]).abs() * in_use / in_use.sum(0).clamp(min=1)).sum()
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
            descend(optimizer, cross_entropy(scores.flatten(0, 1), wanted["kind"]) + misfit, max_grad_norm=1.0)
            obs = batch.step({"kind": scores.detach().numpy().argmax(-1), "params": params.detach().numpy()})[0]
    return student


@click.command(cls=Command)
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--updates", type=Count(), default=4000)
@seed_option
def main(out: Path, updates: int, seed: int) -> None:
    """Train a small network to play as HFO's scripted attacker does, and write it to the new ONNX file OUT."""
    refuse_existing(out).parent.mkdir(parents=True, exist_ok=True)
    game = make_game("soccer/hfo-v0")
    student = imitate(load_policy("scripted", game), updates, seed)
    write_atomically(out, to_onnx(student, game, "offense", stochastic=False))
    click.echo(f"Wrote {out}")


if __name__ == "__main__":
    main()

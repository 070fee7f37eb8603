"""The manual's examples run, and its tables are those of the code."""

import json
import re
import shutil
from pathlib import Path

import matplotlib
import pytest
import torch

from baselines.training.recipes import resolve_settings
from soccer_envs import make_batch, make_game
from tests.contract.cases import HFO, TWOS
from tests.isolated import run_isolated

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def optional_packages(code):
    return sorted(set(re.findall(r"^(?:import|from) (supersuit|benchmarl)", code, re.M)))


def blocks(language):
    found = [
        (page, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    return [
        pytest.param(block, id="-".join([page.stem, str(number), *optional_packages(block)]))
        for number, (page, block) in enumerate(found)
    ]


def feature_table(features):
    """The table on HFO's page, with the slots of one thing joined into a row."""
    rows = {}
    for index, name in enumerate(make_game(HFO, defense_agents=1, features=features).feature_names()):
        thing = re.sub("_(sin|cos|proximity)$", "", name)
        rows.setdefault(thing, []).append((index, name))
    lines = ["| Index | Names |", "|---|---|"]
    for slots in rows.values():
        span = str(slots[0][0]) if len(slots) == 1 else f"{slots[0][0]}-{slots[-1][0]}"
        lines.append(f"| {span} | {', '.join(f'`{name}`' for _, name in slots)} |")
    return "\n".join(lines)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path, monkeypatch):
    for optional in optional_packages(code):
        pytest.importorskip(optional)
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)  # Torch's threads are many times slower while another test has a core.
    run_isolated(code, tmp_path) if "ray_cluster" in code else exec(code, {})


@pytest.mark.parametrize("recipe", blocks("toml"))
def test_recipe_examples_are_valid(recipe, tmp_path):
    (tmp_path / "recipe.toml").write_text(recipe)
    settings = resolve_settings(str(tmp_path / "recipe.toml"), {})
    assert make_game(TWOS, **settings.game).rewards.weights.any() and not settings.fade_shaping


@pytest.mark.parametrize("features", ["low", "high"])
def test_the_feature_tables_are_current(features):
    assert feature_table(features) in (ROOT / "docs" / "hfo.md").read_text("utf-8")


@pytest.mark.parametrize(("page", "env_id"), [("soccer_twos", TWOS), ("hfo", HFO)])
def test_a_games_page_has_its_spaces_events_and_state(page, env_id):
    text, game = (ROOT / "docs" / f"{page}.md").read_text("utf-8"), make_game(env_id)
    names = [game.observation_spaces[game.agents[0]], game.action_spaces[game.agents[0]], *game.event_names]
    (batch := make_batch(env_id)).reset()
    names += batch.get_state().keys() - {"format"}
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.filterwarnings("ignore:.*non-interactive", "ignore:No artists")
@pytest.mark.parametrize(
    ("name", "budget", "table", "rows"),
    [
        ("quick_start", "STEPS = 120_000", "table", 3),
        ("rnd_comm", "RERUN = None", "table", 19),
        ("memory_and_messages", "DATA = 'data'", "table", 21),
        ("league", "RERUN = None", "our_seconds", 6),
        ("rnd_comm", "RERUN = dict(names=['mp-dqn'], seeds=1, matches=10, arguments=['--episodes', 150])", "table", 1),
        (
            "league",
            "RERUN = dict(algorithms=['ppo'], seeds=1, minutes=0.03, matches=4, milestones=1)",
            "our_seconds",
            1,
        ),
    ],
)
def test_notebooks_run(name, budget, table, rows, tmp_path, monkeypatch):
    """The first cell of each holds its budget."""
    matplotlib.use("Agg")
    shutil.copytree(ROOT / "notebooks" / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    cells = json.loads((ROOT / "notebooks" / f"{name}.ipynb").read_text("utf-8"))["cells"]
    first, *others = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert first.split()[0] == budget.split()[0]
    variables = {}
    for source in (budget, *others):
        exec(source, variables)
    assert len(variables[table]) == rows

"""python -m soccer_envs.adapters.epymarl CHECKOUT ARGUMENTS...: an unchanged EPyMARL, with our tasks registered."""

import importlib
import runpy
import sys
from pathlib import Path

import click

from soccer_envs.adapters.epymarl import EPyMARLEnv


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def main(checkout: Path, arguments: tuple[str, ...]) -> None:
    """Run EPyMARL from the folder CHECKOUT on one of our tasks.

    ARGUMENTS are those of its src/main.py, without --env-config: `--config=qmix with env_args.key=hfo_3v3 seed=0`.
    """
    script = checkout.resolve() / "src" / "main.py"
    if not script.is_file():
        raise click.UsageError(f"{checkout} is not a checkout of EPyMARL: it has no src/main.py")
    options = {argument.partition("=")[0] for argument in arguments if "=" in argument}
    if "--config" not in options:
        raise click.UsageError("name one of EPyMARL's algorithms, as in --config=qmix")
    if "--env-config" in options:
        raise click.UsageError("leave out --env-config, and name a task as in `with env_args.key=hfo_3v3`")

    sys.path.insert(0, str(script.parent))
    importlib.import_module("envs").REGISTRY["soccer"] = EPyMARLEnv
    # EPyMARL joins the name to its own folder of configs, which leaves an absolute path as it is.
    sys.argv = [str(script), f"--env-config={Path(__file__).resolve().with_name('soccer')}", *arguments]
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()

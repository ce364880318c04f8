"""`glassfit backgammon`: train a net by self-play, measure it, or play against it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glassfit.cli import output
from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.progress import progress

if TYPE_CHECKING:
    from glassfit.reinforcement.backgammon import LookAhead, TDNetwork

CHECKPOINT = 10_000  # games between saves
OPPONENT = "random|heuristic|FILE"

app = typer.Typer(no_args_is_help=True, help="A net that learns backgammon by playing itself.")

Seed = Annotated[int | None, typer.Option(min=0, max=2**32 - 1, help="Fixes the dice.")]
Depth = Annotated[
    int, typer.Option(min=0, max=2, help="How many rolls the net looks ahead: 0, 1 or 2.")
]


@app.command()
def train(
    games: Annotated[int, typer.Option(min=1, help="Games of self-play, in all.")] = 200_000,
    out: Annotated[Path, typer.Option(help="The net's file.")] = Path("backgammon.glassfit"),
    hidden_units: Annotated[
        int | None, typer.Option(min=1, help="The size of the net.  [default: 80]")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, help="Fixes the weights and dice.  [default: 0]"),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on training that file.")] = False,
    polish: Annotated[
        int | None,
        typer.Option(min=1, help="Then add better inputs, and play this many games more."),
    ] = None,
    json: output.Json = False,
) -> None:
    """Train a net by self-play, saving it every 10,000 games. If stopped, add --resume."""
    from glassfit.core import storage

    output.refuse_overwrite([out], [])
    net = _to_train(out, resume, hidden_units=hidden_units, random_state=seed)
    played = net.n_games_ if resume else 0
    if played >= games and not polish:
        output.note(f"{out} has already played {played:,} games. Raise --games to train it more.")
    with progress("Self-play", games) as advance:
        advance(played)
        while played < games:
            count = min(CHECKPOINT - played % CHECKPOINT, games - played)
            played += count
            storage.write(net.partial_fit(count).set_params(games=played), out)
            rate = net.certificate_.win_rate
            output.note(f"Saved after {played:,} games. It wins {rate:.0%} against the heuristic.")
            advance(count)
    if polish:
        played += polish
        storage.write(net.polish(polish).set_params(games=played), out)
    if json:
        output.as_json({"games": played, "out": str(out), "certificate": asdict(net.certificate_)})
    else:
        output.say(f"{net.certificate_.claim}\nThe net is in {out}.")


def _to_train(path: Path, resume: bool, **settings: int | None) -> "TDNetwork":
    from glassfit.reinforcement.backgammon import TDNetwork

    given = {name: value for name, value in settings.items() if value is not None}
    if not resume:
        if path.exists():
            raise GlassfitError(f"{path} exists. Add --resume to go on, or choose another --out.")
        return TDNetwork(random_state=0).set_params(**given)  # type: ignore[no-any-return]
    net = _net(path)
    if not given.items() <= net.get_params().items():
        raise GlassfitError(
            f"{path} has {net.hidden_units} hidden units and seed {net.random_state}, which "
            "--resume cannot change. Leave out --hidden-units and --seed."
        )
    return net


@app.command()
def match(
    net: Annotated[
        str | None, typer.Argument(help="A trained net's file.  [default: the shipped net]")
    ] = None,
    opponent: Annotated[str, typer.Option(metavar=OPPONENT, help="Whom it plays.")] = "heuristic",
    games: Annotated[int, typer.Option(min=1, help="Games to play.")] = 1000,
    seed: Seed = 0,
    depth: Depth = 0,
    opponent_depth: Annotated[
        int, typer.Option(min=0, max=2, help="The same for an opponent that is a net.")
    ] = 0,
    json: output.Json = False,
) -> None:
    """Measure a net's win rate and points per game, with 95% intervals."""
    from glassfit.reinforcement import backgammon

    ours, theirs = _looking(_side(net), depth), _looking(_side(opponent), opponent_depth)
    result = backgammon.match(ours, theirs, games, random_state=seed)
    if json:
        output.as_json(asdict(result) | {"depth": depth, "opponent_depth": opponent_depth})
    else:
        other = opponent if isinstance(theirs, str) else f"{opponent} at {opponent_depth}-ply"
        own = net if isinstance(ours, str) else f"{net or 'the shipped net'} at {depth}-ply"
        output.say(f"Against {other}, {own} {result}.")
        output.say("The ranges are 95% intervals. A gammon counts 2 points and a backgammon 3.")


@app.command()
def play(
    opponent: Annotated[
        str | None,
        typer.Option(metavar=OPPONENT, help="Whom you play.  [default: the shipped net]"),
    ] = None,
    games: Annotated[int, typer.Option(min=1, help="Games to play.")] = 1,
    seed: Seed = None,
    depth: Depth = 2,
) -> None:
    """Play against the net in the terminal, with hints and the cost of each of your plays."""
    from glassfit.cli.commands.backgammon_play import TerminalMatch

    side = _side(opponent)
    TerminalMatch(side if isinstance(side, str) else _looking(side, depth), seed).play(games)


def _looking(side: "TDNetwork | str", depth: int) -> "LookAhead | TDNetwork | str":
    from glassfit.reinforcement.backgammon import LookAhead

    if depth and isinstance(side, str):
        raise GlassfitError(f'Only a net can look ahead, and "{side}" is not one.')
    return LookAhead(side, depth) if depth and not isinstance(side, str) else side


def _side(name: str | None) -> "TDNetwork | str":
    from glassfit.reinforcement.backgammon import matches, pretrained

    if name is None:
        return pretrained()
    if name in matches.NAMED:
        return name
    if not Path(name).exists():
        raise GlassfitError(
            f'There is no file or player "{name}". {suggestion(name, matches.NAMED)}'
        )
    return _net(Path(name))


def _net(path: Path) -> "TDNetwork":
    from glassfit import load
    from glassfit.reinforcement.backgammon import TDNetwork

    net = load(path)
    if not isinstance(net, TDNetwork):
        raise GlassfitError(
            f"{path} is not a backgammon net. `glassfit backgammon train` makes one."
        )
    return net

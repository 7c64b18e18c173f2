"""The benchmark's puzzles: games cut at random plies, each with its next move as the target."""

import itertools
import json
import random
from pathlib import Path

from processes import run_command

# These bound a LAN prompt to between about 20 and 500 tokens.
MIN_PLIES = 6
MAX_PLIES = 135
MAX_CUTS_PER_GAME = 100


def write_puzzles(source: str, count: int, path: Path) -> None:
    """Writes `count` distinct puzzles from the games in `source`. A smaller count gives a prefix of a larger one's."""
    lines = run_command("plyglass", "puzzles", source, "--limit", count).splitlines()
    games = [json.loads(line)["game"]["moves"].split()[:MAX_PLIES] for line in lines]
    rng = random.Random(0)
    targets: dict[str, str] = {}
    for moves in itertools.chain.from_iterable(itertools.repeat(games, MAX_CUTS_PER_GAME)):
        if len(moves) > MIN_PLIES and len(targets) < count:
            ply = rng.choice([rng.randrange(MIN_PLIES, len(moves)), len(moves) - 1])
            targets.setdefault(" ".join(moves[:ply]), moves[ply])
    puzzles = [
        {"game": {"moves": moves}, "solution": target, "id": index}
        for index, (moves, target) in enumerate(targets.items())
    ]
    path.write_text("\n".join(map(json.dumps, puzzles)))

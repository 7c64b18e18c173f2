"""The forward passes behind a Plyglass run, for a peer to replay.

A peer does no move generation or sampling: it is given the tree of legal moves, and the samples that leave that tree.
"""

import math
from dataclasses import dataclass
from typing import Any, TypedDict

import chess
from models import Model
from vocabulary import LAN_IDS, MOVE_LABELS, encode_lan_move, encode_pointer_move, tokenize_lan

# One line of a run's `traces.jsonl`.
Record = dict[str, Any]
# The tokens that follow a prompt, up to one node of its tree.
Node = tuple[int, ...]
# Each legal move's probability, by its UCI.
MoveProbabilities = dict[str, float]


class PassInputs(TypedDict):
    """The inputs of one pass. Each has a row for each puzzle in the batch, and shorter rows are padded with 0.

    A token's rank is its index in a depth-first traversal of its puzzle's tree, and its end is the rank after its last
    descendant. A query attends to a key if `key_rank <= query_rank < key_end`, so none attends to padding.
    """

    tokens: list[list[int]]
    positions: list[list[int]]
    # The tokens whose logits are read, counted through the padded rows of the whole batch.
    logit_indices: list[list[int]]
    query_ranks: list[list[int]]
    # These two cover the cached tokens and then this pass's.
    key_ranks: list[list[int]]
    key_ends: list[list[int]]


@dataclass
class InputToken:
    id: int
    position: int
    rank: int = 0
    end: int = 1
    has_logits: bool = False


@dataclass
class PuzzleWorkload:
    passes: list[list[InputToken]]
    # For each legal move, the logit rows of the first pass, each with the token whose probability is a factor.
    move_paths: dict[str, list[tuple[int, int]]]

    def list_logit_coordinates(self) -> list[tuple[int, int]]:
        return [coordinates for path in self.move_paths.values() for coordinates in path]

    def compute_move_probabilities(self, log_probabilities: list[float]) -> MoveProbabilities:
        """`log_probabilities` has one value for each item of `list_logit_coordinates`."""
        values = iter(log_probabilities)
        return {move: math.exp(sum(next(values) for _ in path)) for move, path in self.move_paths.items()}


def list_prefixes(sequences: list[Node]) -> set[Node]:
    return {sequence[:length] for sequence in sequences for length in range(1, len(sequence))}


def create_chain(prompt: list[int], end: int) -> list[InputToken]:
    """Returns a causal prompt whose last token has logits. `end` is the token count of the whole tree."""
    return [InputToken(token, index, index, end, index == len(prompt) - 1) for index, token in enumerate(prompt)]


def create_causal_workload(prompt: list[int], moves: dict[str, Node], samples: list[Node]) -> PuzzleWorkload:
    legal_nodes = list_prefixes(list(moves.values()))
    nodes = sorted(legal_nodes | list_prefixes(samples))
    passes = [create_chain(prompt, len(prompt) + len(nodes))]
    pass_indices: dict[Node, int] = {(): 0}
    logit_rows: dict[Node, int] = {(): 0}
    tokens: dict[Node, InputToken] = {}
    for rank, node in enumerate(nodes, len(prompt)):
        tokens[node] = InputToken(node[-1], len(prompt) + len(node) - 1, rank, has_logits=True)
        for length in range(1, len(node) + 1):
            tokens[node[:length]].end = rank + 1
        # A node outside the legal tree is known only once the pass with its parent has been sampled.
        pass_indices[node] = 0 if node in legal_nodes else pass_indices[node[:-1]] + 1
        if pass_indices[node] == len(passes):
            passes.append([])
        passes[pass_indices[node]].append(tokens[node])
        if node in legal_nodes:
            logit_rows[node] = len(logit_rows)
    move_paths = {
        move: [(logit_rows[encoding[:length]], token) for length, token in enumerate(encoding)]
        for move, encoding in moves.items()
    }
    return PuzzleWorkload(passes, move_paths)


def create_workload(model: Model, record: Record) -> PuzzleWorkload:
    board = chess.Board(record["fen"])
    prompt = record["prompt_token_ids"]
    if model.kind == "classifier":
        move_paths = {move.uci(): [(0, MOVE_LABELS[move.uci()])] for move in board.legal_moves}
        return PuzzleWorkload([create_chain(prompt, len(prompt))], move_paths)
    if model.kind == "board":
        move_paths = {move.uci(): [(0, encode_pointer_move(board, move))] for move in board.legal_moves}
        return PuzzleWorkload([[InputToken(token, index) for index, token in enumerate(prompt)]], move_paths)
    moves = {move.uci(): encode_lan_move(board, move) for move in board.legal_moves}
    moves = {move: encoding for move, encoding in moves.items() if len(encoding) <= model.new_tokens}
    if model.kind == "hrm":
        ids = prompt + [LAN_IDS["<unk>"]] * model.new_tokens
        tokens = [InputToken(token, index, has_logits=index >= len(prompt)) for index, token in enumerate(ids)]
        return PuzzleWorkload([tokens], {move: list(enumerate(encoding)) for move, encoding in moves.items()})
    return create_causal_workload(prompt, moves, [tokenize_lan(text) for text in record["generated_text"]])


def pad_rows(rows: list[list[int]]) -> list[list[int]]:
    width = max(map(len, rows))
    return [row + [0] * (width - len(row)) for row in rows]


def create_batch(workloads: list[PuzzleWorkload]) -> list[PassInputs]:
    """Returns the passes that compute all of `workloads` together."""
    batch = []
    key_ranks: list[list[int]] = [[] for _ in workloads]
    key_ends: list[list[int]] = [[] for _ in workloads]
    for pass_index in range(max(len(workload.passes) for workload in workloads)):
        rows = [workload.passes[pass_index] if pass_index < len(workload.passes) else [] for workload in workloads]
        width = max(map(len, rows))
        ranks = pad_rows([[token.rank for token in row] for row in rows])
        ends = pad_rows([[token.end for token in row] for row in rows])
        key_ranks = [cached + new for cached, new in zip(key_ranks, ranks, strict=True)]
        key_ends = [cached + new for cached, new in zip(key_ends, ends, strict=True)]
        logit_indices = [
            [index for index, token in enumerate(row, row_index * width) if token.has_logits]
            for row_index, row in enumerate(rows)
        ]
        inputs = PassInputs(
            tokens=pad_rows([[token.id for token in row] for row in rows]),
            positions=pad_rows([[token.position for token in row] for row in rows]),
            logit_indices=pad_rows(logit_indices),
            query_ranks=ranks,
            key_ranks=key_ranks,
            key_ends=key_ends,
        )
        batch.append(inputs)
    return batch


def group_by_length(workloads: list[PuzzleWorkload], batch_size: int) -> list[list[int]]:
    """Returns the indices in each batch, longest first, which minimizes padding and the threads' final imbalance."""
    indices = sorted(range(len(workloads)), key=lambda index: -len(workloads[index].passes[0]))
    return [indices[start : start + batch_size] for start in range(0, len(indices), batch_size)]

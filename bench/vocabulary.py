"""The vocabularies of the benchmark's models, and each one's encoding of a move."""

import re

import chess

SQUARES = [file + rank for file in "abcdefgh" for rank in "12345678"]
LAN_TOKENS = ["<bos>", "<eos>", "<unk>", *"KQRBNP", *SQUARES, *"x=+#", "O-O", "O-O-O", ".", "..."]
LAN_IDS = {token: index for index, token in enumerate(LAN_TOKENS)}


def list_move_labels() -> list[str]:
    """Returns the 1,968 moves in UCI that are legal in some position, in ROOK-CLF's order."""
    labels = []
    for source in chess.SQUARES:
        for target in chess.SQUARES:
            label = chess.square_name(source) + chess.square_name(target)
            if chess.BB_SQUARES[target] & (chess.ray(source, target) | chess.BB_KNIGHT_ATTACKS[source]):
                labels.append(label)
            if label[1::2] in ("78", "21") and chess.square_distance(source, target) == 1:
                labels += [label + piece for piece in "bnqr"]
    return sorted(labels)


MOVE_LABELS = {label: index for index, label in enumerate(list_move_labels())}
UNDERPROMOTIONS = [chess.KNIGHT, chess.BISHOP, chess.ROOK]
# A token that only pads a vocabulary is written as its id in angle brackets.
LAN_TOKEN_PATTERN = re.compile("|".join([*map(re.escape, sorted(LAN_TOKENS, key=len, reverse=True)), r"<\d+>"]))


def tokenize_lan(text: str) -> tuple[int, ...]:
    return tuple(LAN_IDS[name] if name in LAN_IDS else int(name[1:-1]) for name in LAN_TOKEN_PATTERN.findall(text))


def encode_lan_move(board: chess.Board, move: chess.Move) -> tuple[int, ...]:
    if board.is_castling(move):
        return (LAN_IDS["O-O" if board.is_kingside_castling(move) else "O-O-O"],)
    uci = move.uci()
    names = [str(board.piece_at(move.from_square)).upper(), uci[:2]]
    if board.is_capture(move):
        names.append("x")
    names.append(uci[2:4])
    if move.promotion:
        names += ["=", uci[4].upper()]
    return tuple(LAN_IDS[name] for name in names)


def encode_pointer_move(board: chess.Board, move: chess.Move) -> int:
    """Returns the index of a board model's logit, for which Black's squares are mirrored."""
    source, target = (
        square if board.turn else chess.square_mirror(square) for square in (move.from_square, move.to_square)
    )
    if move.promotion in UNDERPROMOTIONS:
        return 64 * 64 + 64 * UNDERPROMOTIONS.index(move.promotion) + source % 8 * 8 + target % 8
    return source * 64 + target

"""Asks a person the inbox's questions in the terminal, with the pictures in a file."""

import contextlib
import os
import select
import sys
import termios
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import cv2
import numpy as np

from arm_harness.errors import BadInput, printable
from arm_harness.observation import Pixels
from arm_harness.teacher import pictures
from arm_harness.teacher.commands import help_lines, read_command
from arm_harness.teacher.human import Inbox
from arm_harness.teacher.pictures import Picture
from arm_harness.teacher.request import Request
from arm_harness.teacher.situation import memory_lines, situation_lines
from arm_harness.util.files import write_whole

POLL_S = 0.1
MAX_LINE_BYTES = 4096
_TILE_PX, _MARGIN_PX, _TILES_ACROSS = 448, 36, 3


def ask_in_terminal(inbox: Inbox, picture_path: Path) -> None:
    """From now on, in a thread of its own. The keyboard is read only while a question is open."""
    threading.Thread(target=_serve, args=(inbox, picture_path), name="terminal", daemon=True).start()


def _serve(inbox: Inbox, picture_path: Path) -> None:
    explained: list[str] = []
    while True:
        request = inbox.pending(wait_s=3600)
        if request is None:
            continue
        with _keyboards() as keyboards:
            _show(request, picture_path)
            if help_lines(request) != explained:
                explained = help_lines(request)
                _explain(request)
            _hear(inbox, request, keyboards)


def _show(request: Request, picture_path: Path) -> None:
    try:
        picture_path.parent.mkdir(parents=True, exist_ok=True)
        sheet = cv2.cvtColor(contact_sheet(request), cv2.COLOR_RGB2BGR)
        write_whole(picture_path, cv2.imencode(".png", sheet)[1].tobytes())
        where = f"Pictures: {picture_path}"
    except (BadInput, OSError) as error:
        where = f"The pictures could not be saved: {error}"
    title = f"\nReview {request.id}: {request.brief.instruction}"
    _say(title, where, *memory_lines(request), *situation_lines(request))


def _explain(request: Request) -> None:
    _say("Commands, joined by ; (help lists them again):", *(f"  {line}" for line in help_lines(request)))


def _hear(inbox: Inbox, request: Request, keyboards: list[IO[bytes]]) -> None:
    _say("> ", end="")
    while inbox.pending() is request:
        for keyboard in select.select(keyboards, [], [], POLL_S)[0][:1]:
            line = keyboard.readline(MAX_LINE_BYTES)
            if not line:
                keyboards.remove(keyboard)
                _say("The input has ended. The arm holds until teacher.timeout_s.")
            elif _answer(inbox, request, line.decode(errors="replace").strip()):
                return
            else:
                _say("> ", end="")
    _say("That question is closed.")


def _answer(inbox: Inbox, request: Request, line: str) -> bool:
    """A bare Enter approves nothing."""
    if line in ("", "?", "help"):
        _explain(request)
        return False
    try:
        inbox.answer(request.id, read_command(request, line))
    except BadInput as error:
        _say(str(error))
        return False
    return True


@contextlib.contextmanager
def _keyboards() -> Iterator[list[IO[bytes]]]:
    """Standard input and, where that is no terminal, as under `ros2 launch`, the user's own too."""
    with contextlib.ExitStack() as stack:
        keyboards: list[IO[bytes]] = []
        for source in (0,) if os.isatty(0) else (0, "/dev/tty"):
            with contextlib.suppress(OSError, termios.error):
                keyboard = stack.enter_context(open(source, "rb", buffering=0, closefd=source != 0))
                if keyboard.isatty():
                    termios.tcflush(keyboard, termios.TCIFLUSH)  # Keys pressed earlier answer nothing.
                keyboards.append(keyboard)
        yield keyboards


def _say(*lines: str, end: str = "\n") -> None:
    print(printable("\n".join(lines)), end=end, file=sys.stderr, flush=True)


def contact_sheet(request: Request) -> Pixels:
    """All the pictures that a model would get, each with its name and with rulers for its pixels."""
    tiles = [_tile(each, each.image.name) for each in pictures.present(request)]
    tiles += [_tile(each, f"{each.image.name}, before the last chunk") for each in pictures.before(request)]
    blank = np.full((_TILE_PX + _MARGIN_PX, _TILE_PX + _MARGIN_PX, 3), 255, dtype=np.uint8)
    tiles += [blank] * (-len(tiles) % _TILES_ACROSS)
    rows = [np.hstack(tiles[first : first + _TILES_ACROSS]) for first in range(0, len(tiles), _TILES_ACROSS)]
    return np.vstack(rows or [blank])


def _tile(picture: Picture, title: str) -> Pixels:
    rgb = picture.pixels()
    scale = _TILE_PX / max(rgb.shape[:2])
    height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
    tile = np.full((_TILE_PX + _MARGIN_PX, _TILE_PX + _MARGIN_PX, 3), 255, dtype=np.uint8)
    tile[_MARGIN_PX : _MARGIN_PX + height, _MARGIN_PX : _MARGIN_PX + width] = cv2.resize(rgb, (width, height))
    font, black = cv2.FONT_HERSHEY_SIMPLEX, (0, 0, 0)
    cv2.putText(tile, title, (_MARGIN_PX, 14), font, 0.5, black, 1, cv2.LINE_AA)
    spacing = 10 * max(1, round(max(rgb.shape[:2]) / 100))
    for pixel in range(0, max(rgb.shape[:2]), spacing):
        at = _MARGIN_PX + round((pixel + 0.5) * scale)
        cv2.line(tile, (at, _MARGIN_PX - 5), (at, _MARGIN_PX), black)
        cv2.putText(tile, str(pixel), (at - 9, _MARGIN_PX - 8), font, 0.35, black, 1, cv2.LINE_AA)
        cv2.line(tile, (_MARGIN_PX - 5, at), (_MARGIN_PX, at), black)
        cv2.putText(tile, str(pixel), (4, at + 4), font, 0.35, black, 1, cv2.LINE_AA)
    return tile

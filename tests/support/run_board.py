"""Start a test board with an empty filesystem, for `ftmkit flash --port` and the other commands."""

import signal
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from .air import Air, anchor
from .board import Board
from .hardware import built_program

_STOP = {signal.SIGINT, signal.SIGTERM}


def main():
    parser = ArgumentParser("python -m support.run_board", description=__doc__)
    parser.add_argument("metres", nargs="*", type=float, default=[3, 6, 10], help="to each anchor")
    air, distances_m = Air(), parser.parse_args().metres
    air.access_points = [anchor(number, m) for number, m in enumerate(distances_m, 1)]
    program = built_program()
    # The board's process inherits the mask, so it does not take Ctrl-C for a crash.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP)
    with TemporaryDirectory() as folder:
        board = Board(program, Path(folder), air, SPEED=1).start()
        try:
            heard = ", ".join(f"{m:g}" for m in distances_m)
            print(f"The test board is on {board.port}, with anchors at {heard} m.", flush=True)
            while not signal.sigtimedwait(_STOP, 60):
                board.lines.clear()  # it keeps all that it prints, for the tests
        finally:
            board.stop()


if __name__ == "__main__":
    main()

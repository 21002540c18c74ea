"""The anchors that a tracker hears, each with its latest range, and the line that they may form."""

from array import array

from . import kalman_layout as k
from .native import const
from .range_filter import TIME_MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

MOST_ANCHORS = const(16)  # the latest are kept
_MOST_FAILURES = const(3)  # in a row
_IDLE_RANGES = const(12)  # to others, beyond two rounds, after which an anchor is gone
_WIDTH = const(400)  # of a line or a point, in mm. A line may be wider by 1/16 of its length
_LATE_MS = const(5000)


class Constellation:
    """The first `count` of `numbers` and of `anchors` are in use."""

    def __init__(self, places: "Sequence[int]", root: "Callable[[int], int]") -> None:
        self.anchors = [words(k.ANCHOR_WORDS) for _ in range(min(len(places) // 3, MOST_ANCHORS))]
        self.numbers = [-1] * len(self.anchors)
        self.count = self._turn = 0
        self.answering = 0  # how many of them did not fail in their latest session
        self.across_x = self.across_y = self._length = self._middle = (
            0  # a unit vector in 1024ths, and mm
        )
        self._places, self._root, self._end = places, root, self.anchors[0]
        self._is_in_line: bool | None = None

    def clear(self) -> None:
        self.answering = 0
        while self.count:
            self.count -= 1
            self.numbers[self.count] = -1

    def expire(self, now_ms: int, kept_ms: int) -> None:
        """Each call checks one anchor in turn for having gone unranged, by time or by turns."""
        if self.count:
            self._turn = (self._turn + 1) % self.count
            anchor = self.anchors[self._turn]
            anchor[k.IDLE] += 1
            is_idle = (anchor[k.IDLE] - 2) * self.count > _IDLE_RANGES
            if is_idle or since(anchor[k.TIME_MS], now_ms) > kept_ms:
                self._drop(self._turn)

    def wake(self, now_ms: int, kept_ms: int) -> None:
        """After a pause, none counts as answering until it is heard again."""
        i = self.count
        while i:
            i -= 1
            if since(self.anchors[i][k.TIME_MS], now_ms) > kept_ms:
                self._drop(i)
            else:
                self.anchors[i][k.FAILURES] = 1
        self.answering = 0

    def answers(self, number: int) -> bool:
        return not self.anchors[self.numbers.index(number)][k.FAILURES]

    def hear(self, number: int, now_ms: int) -> "array[int]":
        """The record of an anchor that is among `numbers`."""
        anchor = self.anchors[self.numbers.index(number)]
        anchor[k.TIME_MS], anchor[k.IDLE] = now_ms, 0
        if anchor[k.FAILURES]:
            anchor[k.FAILURES] = 0
            self.answering += 1
        return anchor

    def admit(self, number: int, now_ms: int) -> "array[int]":
        """The record of one that is not."""
        if self.count == MOST_ANCHORS:
            self._drop(self._oldest(now_ms))
        anchor, self.numbers[self.count] = self.anchors[self.count], number
        number *= 3
        anchor[k.X], anchor[k.Y] = self._places[number], self._places[number + 1]
        anchor[k.Z], anchor[k.TIME_MS] = self._places[number + 2], now_ms
        anchor[k.FAILURES] = anchor[k.IDLE] = 0
        self.count += 1
        self.answering += 1
        self._is_in_line = None
        return anchor

    def fail(self, number: int) -> None:
        """A session that gave no range."""
        if number in self.numbers:
            index = self.numbers.index(number)
            self.answering -= not self.anchors[index][k.FAILURES]
            self.anchors[index][k.FAILURES] += 1
            if self.anchors[index][k.FAILURES] >= _MOST_FAILURES:
                self._drop(index)

    def nearest(self, count: int) -> list[int]:
        ranked = sorted(range(self.count), key=lambda i: (self.anchors[i][k.RANGE], i))
        return [self.numbers[i] for i in ranked[:count]]

    def is_in_line(self) -> bool:
        """Whether, seen from above, they are too near one line to tell its two sides apart."""
        if self._is_in_line is None:
            self._find_line()
            low = high = i = self._middle = 0
            width = _WIDTH + (self._length >> 4)
            while i < self.count and high - low < width:
                off = self.off_line(self.anchors[i])
                i += 1
                if off < low:
                    low = off
                elif off > high:
                    high = off
            self._is_in_line = high - low < width
            self._middle = low + high >> 1
        return self._is_in_line

    def is_one_point(self) -> bool:
        return self._length < _WIDTH

    def off_line(self, at: "array[int]") -> int:
        end = self._end
        off = (at[k.X] - end[k.X]) * self.across_x + (at[k.Y] - end[k.Y]) * self.across_y >> 10
        return off - self._middle

    def _oldest(self, now_ms: int) -> int:
        oldest, most = self._turn, 0
        for i in range(self.count):
            if (age := since(self.anchors[i][k.TIME_MS], now_ms)) > most:
                oldest, most = i, age
        return oldest

    def _drop(self, index: int) -> None:
        self.answering -= not self.anchors[index][k.FAILURES]
        self.count = last = self.count - 1
        self.anchors[index], self.anchors[last] = self.anchors[last], self.anchors[index]
        self.numbers[index] = self.numbers[last]
        self.numbers[last], self._is_in_line = -1, None

    def _find_line(self) -> None:
        """Through the two anchors that are about the farthest apart."""
        self._end = end = self._farthest(self.anchors[0])
        other = self._farthest(end)
        x, y = other[k.Y] - end[k.Y], end[k.X] - other[k.X]
        self._length = size = (x if x > 0 else -x) + (y if y > 0 else -y)
        x, y = (x << 10) // (size or 1), (y << 10) // size if size else 1024
        size = self._root(x * x + y * y)
        self.across_x, self.across_y = (x << 10) // size, (y << 10) // size

    def _farthest(self, start: "array[int]") -> "array[int]":
        found, most, i = start, 0, self.count
        while i:
            i -= 1
            anchor = self.anchors[i]
            x = anchor[k.X] - start[k.X] >> 5
            y = anchor[k.Y] - start[k.Y] >> 5
            if (x := x * x + y * y) > most:
                most, found = x, anchor
        return found


def since(then_ms: int, now_ms: int) -> int:
    """Sessions may be a little out of order. A time that goes back by more is long after."""
    return now_ms - then_ms if now_ms - then_ms >= -_LATE_MS else now_ms - then_ms & TIME_MASK


def words(count: int) -> "array[int]":
    return array("i", bytes(4 * count))

"""The guided campaign, with a scripted user and a tag whose readings tell where it stood."""

import io
import time
from collections import Counter
from itertools import count

import pytest

from ftmkit.collecting import campaign
from ftmkit.collecting.dialogue import Dialogue
from ftmkit.collecting.points import at_distances, at_positions, distances_in, position_in
from ftmkit.errors import UserError
from ftmkit.live import reader
from ftmkit.ranging.predict import predict
from ftmkit.readers import read

A, B = "aa:00:00:00:00:01", "aa:00:00:00:00:02"


class Field(Dialogue):
    """The tag and its user. An answer that is a number moves the tag there, and presses Enter."""

    def __init__(self, table):
        super().__init__(io.StringIO())
        self.table, self.anchors, self.where_m = table, [A], 99
        self.reading = lambda anchor: {}
        self.key_after = None  # so many sessions into a recording, and what is typed or raised then

    def collect(self, points, *answers, terminal=True, **options):
        self.at_terminal, self.answers, self.asked = terminal, [*answers], []
        points = at_distances(points) if isinstance(points[0], int) else points
        options = {"sessions": 3, "dialogue": self} | options
        summary = campaign.collect(self.sessions(), points, self.table, **options)
        assert not self.answers
        return summary

    def sessions(self):
        for scan in count():
            for anchor in self.anchors:
                row = {"scan": scan, "anchor": anchor, "status": "ok", "chip": "esp32s2"}
                row |= {"dist_est_m": self.where_m, "own_est_m": self.where_m}
                time.sleep(0.001)
                yield row | self.reading(anchor)

    def ask(self, question):
        self.asked.append(question)
        self.shown = 0
        answer = self.answers.pop(0) if self.answers else None
        if isinstance(answer, int | float):
            self.where_m, answer = answer, ""
        return answer

    def say(self, text):
        self.shown = getattr(self, "shown", 0) + text.startswith("  aa")

    def typed(self):
        if self.key_after and self.key_after[0] == self.shown:
            key, self.key_after = self.key_after[1], None
            if key is KeyboardInterrupt:
                raise key
            return key

    def stored(self, *columns):
        columns = columns or ("true_m", "dist_est_m")
        return Counter(tuple(map(row.get, columns)) for row in read([self.table]))


@pytest.fixture
def field(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SETTLE_S", 0)
    return Field(tmp_path / "yard.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2.5", [2.5]),
        ("1,2,5", [1, 2, 5]),
        ("10,5,2", [10, 5, 2]),
        ("2.0,5", [2, 5]),
        ("2, 5m", [2, 5]),
        ("5 ft, 250cm", [1.524, 2.5]),
        ("1,5; 2,5", [1.5, 2.5]),
    ],
)
def test_distances_are_read(text, expected):
    assert distances_in(text) == expected


@pytest.mark.parametrize("text", ["2,5", "1,000", "1,5,2,5", "1,5,3", "1,2 5", "1,05,7"])
def test_a_comma_that_may_be_a_decimal_mark_is_refused(text):
    with pytest.raises(UserError, match="may be a decimal mark"):
        distances_in(text)


@pytest.mark.parametrize("text", ["", "nan", "5kg", "0", "-2", "3000", "2 2"])
def test_other_bad_distances(text):
    with pytest.raises(UserError, match=r"takes metres|above 0|twice"):
        at_distances(distances_in(text))


def test_a_position_has_as_many_numbers_as_the_anchors():
    assert position_in("1,5;-2") == (1.5, -2)
    with pytest.raises(UserError, match="needs x_m, y_m, as the anchors"):
        at_positions([position_in("1,5,2")], {A: (0, 0)})


def test_the_filter_restarts_at_each_point_as_predict_does_afterwards(field):
    clock_s = count(0, 0.01)
    field.reading = lambda anchor: {"time_s": next(clock_s), "own_filtered_m": 1}
    field.collect([2, 15], 2, 15, "")
    field.collect([30], 30, "")
    rows = read([field.table])
    assert [row["own_filtered_m"] for row in rows] == [2] * 3 + [15] * 3 + [30] * 3
    assert [row["own_filtered_m"] for row in predict(rows)] == [2] * 3 + [15] * 3 + [30] * 3


def test_each_point_gets_its_own_sessions_and_the_next_command(field):
    summary = field.collect([2, 5, 8], 2, "what?", 5, "s", "")
    assert field.stored() == {(2, 2): 3, (5, 5): 3}
    assert field.stored("run", "chip") == {("yard", "esp32s2"): 6}
    states = [point["state"] for point in summary.figures()["points"]]
    assert states == ["finished", "finished", "not measured"]
    assert summary.next_command == f"ftmkit calibrate {field.table} -o model.json"
    assert field.collect([8, 9, 10, 11], 8, 9, 10, 11).next_command.startswith("ftmkit train")


def test_what_was_held_up_on_the_way_is_dropped(monkeypatch):
    monkeypatch.setattr(reader, "SETTLE_S", 0.1)

    def source():
        time.sleep(0.2)  # as with a cable that is plugged in after the Enter
        yield from [{"stale": True}] * 5
        time.sleep(0.3)
        yield {"stale": False}

    rows = filter(None, reader.Reader(campaign._endless(source())).fresh())
    assert next(rows) == {"stale": False}
    with pytest.raises(UserError, match="has stopped"):
        next(rows)


def test_a_distance_belongs_to_one_anchor(field):
    field.anchors = [A, B]
    with pytest.raises(UserError, match=f"several are in range: {A}, {B}.*`anchor`"):
        field.collect([2], terminal=False, yes=True)
    with pytest.raises(UserError, match=f"does not range door.*{A}, {B}"):
        field.collect(at_distances([2], "door"))
    assert field.collect([2], "q").trouble is None
    assert not field.table.exists()
    field.collect([2], "3", "2", 2)
    field.collect(at_distances([2], A.upper()), 2)
    assert field.stored("anchor", "true_m") == {(A, 2): 3, (B, 2): 3}


def test_an_anchor_that_turns_up_late_reopens_the_question(field):
    field.reading = lambda _: {"anchor": B} if field.where_m == 5 else {}
    with pytest.raises(UserError, match=f"{B} is in range too"):
        field.collect([2, 5], 2, 5)
    assert field.stored("anchor", "true_m") == {(A, 2): 3}


def test_positions_give_each_anchor_its_own_distance(field, caplog):
    field.anchors = [A, B, "stranger"]
    anchors = {A.upper(): (0, 0, 2), B: (3, 0, 2), "far": (90, 0, 2)}
    points = at_positions([(3, 4, 2), (0, 0, 0)], anchors)
    assert all(each.is_complete for each in field.collect(points, 1, 2).recordings)
    assert set(field.stored("x_m", "z_m", "anchor", "true_m")) == {
        *[(3, 2, A, 5), (3, 2, B, 4), (3, 2, "stranger", None)],
        *[(0, 0, A, 2), (0, 0, B, 3.6056), (0, 0, "stranger", None)],
    }
    assert "far gave no good session" in caplog.text
    assert max(field.stored("scan", "anchor").values()) == 1
    assert field.collect(points).recorded == 0
    assert "ftmkit locate fit" in str(field.collect(points))


def test_it_resumes_and_a_new_run_measures_again(field):
    field.collect([2], 2)
    field.key_after = 2, KeyboardInterrupt
    assert "5 m: partial" in str(field.collect([2, 5], 5))
    assert field.collect([2, 5], 5).recorded == 1
    assert "continued" in field.asked[0]
    field.collect([2], 2, run="rain")
    assert field.stored("run", "true_m") == {("yard", 2): 3, ("yard", 5): 3, ("rain", 2): 3}
    assert len(field.stored("scan")) == 9


def test_a_redo_replaces_the_old_recording_only_once_it_is_complete(field, caplog):
    field.collect([2, 5], 2.7, "r", 2.2, 5.7, "r 2", 5)
    assert field.stored() == {(2, 2.2): 3, (5, 5): 3}

    field.key_after = 2, KeyboardInterrupt
    field.collect([2], 2, redo=True)
    assert field.stored() == {(2, 2.2): 3, (5, 5): 3}
    assert "keeps the old one" in caplog.text
    assert field.collect([2, 5], 2).recorded == 1
    assert field.stored() == {(2, 2): 3, (5, 5): 3}

    field.key_after = 1, "s"
    field.collect([5], 7, redo=True)
    assert field.stored() == {(2, 2): 3, (5, 5): 3}
    assert len(field.stored("scan")) == 6
    assert [*field.table.parent.iterdir()] == [field.table]


def test_a_take_can_be_started_over_while_it_runs(field):
    field.key_after = 2, "r"
    field.collect([2], 7, 2)
    assert field.stored() == {(2, 2): 3}


def test_no_second_point_is_recorded_without_a_confirmation(field):
    assert "input ended before 2 m" in field.collect([2, 5], terminal=False).trouble
    assert not field.table.exists()
    for _ in range(2):
        assert "before 5 m" in field.collect([2, 5], terminal=False, yes=True).trouble
    field.collect([2, 5], "r 1", "q", yes=True)
    assert field.stored("true_m") == {(2,): 3}
    assert not field.collect([5], terminal=False).trouble
    assert field.stored("true_m") == {(2,): 3, (5,): 3}


def test_a_point_that_is_too_close_is_given_up(field, caplog):
    field.reading = lambda _: {"own_flag": "too_close"} if field.where_m == 1 else {}
    summary = field.collect([1, 5], 1, 5, terminal=False)
    assert "move the boards apart" in caplog.text
    assert "at 1 m. Skip it, and measure further apart" in summary.trouble
    assert "0/3 good, 15 failed (15 too close)" in str(summary)
    assert not field.collect([1, 5], 1, "s").trouble


def test_silence_ends_the_wait(field):
    field.reading = lambda _: time.sleep(0.5 * (field.where_m == 5)) or {}
    summary = field.collect([5], 5, terminal=False, patience_s=0.2)
    assert "No good sessions arrive at 5 m" in summary.trouble
    with pytest.raises(UserError, match=r"no session in 0\.1 s"):
        field.collect([5], patience_s=0.1)


def test_the_users_rows_and_columns_are_kept(field):
    field.table.write_text("True_m;dist_est_m;note;Weather\n2;1,5;mine;\n")
    field.collect([2], 3, "r", 2)
    assert field.stored("dist_est_m", "note") == {(1.5, "mine"): 1, (2, None): 3}
    assert field.table.read_text().splitlines()[0].endswith(",note,Weather")


def test_a_table_that_is_saved_anew_between_two_points_stays_sound(field):
    def save(point):
        if point.true_m == 5:
            field.table.write_text("dist_est_m;true_m\n2,5;2\n")

    field.collect([2, 5], 2, 5, on_placed=save)
    assert field.stored() == {(2, 2.5): 1, (5, 5): 3}


def test_what_does_not_belong_together_is_refused(field):
    field.table.write_text("chapter 1")
    with pytest.raises(UserError, match="not a measurement table"):
        field.collect([2])
    assert field.table.read_text() == "chapter 1"
    field.table.unlink()
    field.collect([2], 2)
    for chip, said in (("esp32c3", "has chip esp32s2.*`run`"), ("simulated", "both simulated and")):
        field.reading = lambda _, chip=chip: {"chip": chip}
        with pytest.raises(UserError, match=said):
            field.collect([5], 5)
    assert field.stored() == {(2, 2): 3}
    field.table.write_text("true_m,dist_est_m\n2,3\n")  # from a firmware that names no chip
    with pytest.raises(UserError, match="both simulated and"):
        field.collect([5], 5)

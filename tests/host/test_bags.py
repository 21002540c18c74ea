"""ROS bags, written here with the messages of the paper's packages."""

import sqlite3
import sys
from contextlib import closing

import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ftmkit.data.kinds import require_kind
from ftmkit.errors import UserError
from ftmkit.readers import read
from support.other_firmware import FRAMES, MAC, paper_line

FRAME = "gtec_msgs/msg/ESP32S2FTMFrame"


def write_bag(path, storage, extra=False, name=None):
    """Two sessions like `paper_line`'s, a second apart."""
    ros1 = storage == "ros1"
    kind = name or "gtec_msgs/msg/ESP32S2FTMRanging" + "Extra" * extra
    fields = [f"string {'anchorId' if ros1 else 'anchor_id'}", "int32 rtt_est", "int32 rtt_raw"]
    fields += ["float32 dist_est", *["float32 own_est"] * extra, "int32 num_frames"]
    frame_fields = ["int32 rssi", "int32 rtt", *(f"int64 t{t}" for t in range(1, 5))]
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg("\n".join(frame_fields), FRAME))
    store.register(get_types_from_msg("\n".join([*fields, "ESP32S2FTMFrame[] frames"]), kind))
    frames = [store.types[FRAME](rssi, rtt, *stamps) for rtt, rssi, *stamps in FRAMES]
    message = store.types[kind](MAC, 40, 42, 6.0, *[5.37] * extra, len(frames), frames)
    if ros1:
        writer, data = rosbag1.Writer(path), store.serialize_ros1(message, kind)
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        data = store.serialize_cdr(message, kind)
    with writer:
        connection = writer.add_connection("/gtec/ftm", kind, typestore=store)
        for second in (1, 2):
            writer.write(connection, second * 10**9, data)
    return path


@pytest.fixture
def expected(tmp_path_factory, tmp_path):
    def rows(extra):
        log = tmp_path_factory.mktemp("log") / "5m.log"
        log.write_text(paper_line(537 if extra else None))
        return [read([log])[0] | {"run": tmp_path.name, "time_s": second} for second in (1, 2)]

    return rows


@pytest.mark.parametrize("extra", [False, True])
@pytest.mark.parametrize("storage", ["ros1", "sqlite3", "mcap"])
def test_a_bag_reads_as_the_tags_lines_do(tmp_path, expected, caplog, storage, extra):
    bag = write_bag(tmp_path / "los_5m.bag", storage, extra)
    for paths in ([bag], [tmp_path], *([file, tmp_path] for file in bag.glob("*"))):
        assert read(paths) == expected(extra)
    assert not caplog.text


@pytest.mark.parametrize("extra", [False, True])
def test_a_bag_with_no_definitions(tmp_path, expected, extra):
    [file] = write_bag(tmp_path / "5m", "sqlite3", extra).glob("*.db3")
    with closing(sqlite3.connect(file)) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    assert read([file]) == expected(extra)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_the_file_of_a_bag_alone(tmp_path, storage):
    (write_bag(tmp_path / "5m", storage) / "metadata.yaml").unlink()
    assert [row["true_m"] for row in read([tmp_path])] == [5, 5]


@pytest.mark.parametrize("storage", ["ros1", "sqlite3", "mcap"])
def test_a_cut_bag_is_refused_and_not_written_over(tmp_path, storage):
    bag = write_bag(tmp_path / "5m.bag", storage)
    file = next(bag.glob("5m*"), bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(UserError, match=r"5m\.bag: the bag cannot be read .* reindex"):
        read([tmp_path])
    with pytest.raises(UserError, match="would be lost"):
        require_kind(file, "table")


def test_a_bag_of_other_messages_lists_its_topics(tmp_path):
    with pytest.raises(UserError, match=r"no sessions found.* they are: /gtec/ftm"):
        read([write_bag(tmp_path / "a.bag", "ros1", name="gtec_msgs/msg/Other")])


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    write_bag(tmp_path / "a.bag", "ros1")
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    with pytest.raises(UserError, match=r"pip install .ftmkit\[ros\]"):
        read([tmp_path])

"""Floor plans and stored files of extreme size: each is used, or refused at once."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from ftmkit.csi import calibration, readers
from ftmkit.csi.site import Site
from ftmkit.errors import UserError
from ftmkit.livemap import raster, read_plan
from ftmkit.positioning.site import load_site
from ftmkit.ranging.families import FAMILIES, PAPER_FAMILIES
from ftmkit.ranging.model import load_model
from ftmtag.features import NAMES
from sk2mpy import CompileError
from sk2mpy.stages import Curve
from sk2mpy.stored import MAX_VALUES
from support import ROOT

SVG = '{}<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 1">{}</svg>'


class Decoded(Exception):
    pass


def encoded(kind, mode="RGB", **options):
    Image.new(mode, (16, 16)).save(file := io.BytesIO(), kind, **options)
    return bytearray(file.getvalue())


def png(width, height, mode="RGB"):
    """Like those below, it only claims to be so large."""
    data = encoded("png", mode)
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def jpeg(width, height, mode="RGB", progressive=False):
    data = encoded("jpeg", mode, progressive=progressive)
    frame = data.index(b"\xff\xc2" if progressive else b"\xff\xc0")
    struct.pack_into(">HH", data, frame + 5, height, width)
    return data


def jpeg_by_colour(width, height):
    head, _, scan = jpeg(width, height).partition(b"\xff\xda")
    return head + b"\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00" + scan[12:]


def tiff(width, height, rows, mode="RGB", turn=1):
    data = encoded("tiff", mode, compression="tiff_lzw", tiffinfo={274: turn})
    for tag, value in (256, width), (257, height), (278, rows):
        struct.pack_into("<H", data, data.index(struct.pack("<HHI", tag, 3, 1)) + 8, value)
    return data


def webp(width, height):
    data = encoded("webp", lossless=True)
    struct.pack_into("<I", data, 21, width - 1 | height - 1 << 14)
    return data


def bmp(width, height, run_lengths):
    data = encoded("bmp", "P")
    struct.pack_into("<iiHHI", data, 18, width, height, 1, 8, run_lengths)
    return data


PLANS = {
    "108 MP photo": (jpeg(12_000, 9000), None),
    "50 MP progressive photo": (jpeg(8160, 6120, progressive=True), None),
    "A3 at 600 dpi": (png(7016, 9921), None),
    "A3 at 600 dpi in strips": (tiff(7016, 9921, 8), None),
    "A4 at 600 dpi in one strip": (tiff(4961, 7016, 7016), None),
    "A4 at 1200 dpi in black": (tiff(9921, 14_031, 14_031, "1"), None),
    "169 MP of grey": (png(13_000, 13_000, "L"), None),
    "plain BMP": (bmp(5000, 5000, False), None),
    "169 MP of colour": (png(13_000, 13_000), "13,000 by 13,000 pixels.*300 MB"),
    "169 MP of 16 bits": (png(13_000, 13_000, "I;16"), "300 MB"),
    "progressive": (jpeg(9000, 9000, "CMYK", progressive=True), "300 MB"),
    "a scan for each colour": (jpeg_by_colour(13_000, 13_000), "300 MB"),
    "endless scans": (jpeg(16, 16, progressive=True) + b"\xff\xda" * 500, "500 progressive"),
    "one strip": (tiff(7016, 9921, 9921), "300 MB"),
    "turned": (tiff(7016, 9921, 8, turn=6), "300 MB"),
    "WebP": (webp(5000, 5000), "300 MB"),
    "run lengths": (bmp(5000, 5000, True), "300 MB"),
    "a thread": (png(1, 10**8, "L"), "65,535 pixels a side"),
    "200 MP photo": (jpeg(16_320, 12_240), "178 megapixels"),
}


@pytest.mark.parametrize(("content", "message"), PLANS.values(), ids=PLANS)
def test_an_images_header_decides_whether_it_is_decoded(tmp_path, monkeypatch, content, message):
    def decode(_):
        raise Decoded

    kinds = [ImageFile.ImageFile]
    for kind in kinds:
        kinds += kind.__subclasses__()
        monkeypatch.setattr(kind, "load", decode)
    (tmp_path / "plan").write_bytes(content)
    refusal = pytest.raises(UserError, match=f"{message}.*Export it as PNG with 4,096")
    with refusal if message else pytest.raises(Decoded):
        read_plan(tmp_path / "plan", 5.0)


@pytest.mark.parametrize(
    ("name", "mode", "turn"),
    [("a.png", mode, 1) for mode in ("1", "L", "LA", "P", "RGBA")]
    + [("a.tif", mode, 1) for mode in ("CMYK", "F", "I", "PA")]
    + [(name, "RGB", turn) for name in ("a.png", "a.tif") for turn in (3, 6, 7)],
)
def test_shrinking_in_bands_leaves_no_seams(tmp_path, monkeypatch, name, mode, turn):
    monkeypatch.setattr(raster, "_SERVED_PX", 150)
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(410, 82, 3), dtype="u1"))
    noise.getexif()[0x0112] = turn
    noise.convert(mode).save(tmp_path / name, exif=noise.getexif())
    wanted = noise.convert(mode).convert("RGBA").resize((30, 150))
    wanted.getexif()[0x0112] = turn
    wanted = ImageOps.exif_transpose(wanted)
    plan = read_plan(tmp_path / name, 5.0)
    assert plan.extent_m[3] == pytest.approx(5 * wanted.height / wanted.width)
    # Pure black and white overshoot, and are clipped after whichever direction is filtered first.
    slack = 8 if mode == "1" else 1
    assert abs(np.asarray(Image.open(io.BytesIO(plan.image)), int) - wanted).max() <= slack


def test_a_photo_decoded_at_a_fraction_keeps_its_shape(tmp_path):
    Image.new("RGB", (16_001, 50)).save(tmp_path / "a.jpg")
    assert read_plan(tmp_path / "a.jpg", 16_001.0).extent_m[3] == pytest.approx(50)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("declared", "part", "count", "message"),
    [
        ('<!ENTITY a "fill:red">', '<g style="&a;"/>', 1000, None),
        ("", "<g/>", 10**6, "1,000,000 tags and attributes"),
        (f'<!ENTITY a "{"x" * 1000}">', "&a;", 30_000, "DOCTYPE"),
        ('<!ENTITY a "x"><!ENTITY b "&a;&a;">', "&b;", 1, "DOCTYPE"),
        ('<!ENTITY a "<g/>">', "&a;", 1, "DOCTYPE"),
        (f'<!ATTLIST g id CDATA "{"x" * 1000}">', "<g/>", 30_000, "DOCTYPE"),
    ],
    ids=["styles", "tags", "long entity", "nested entity", "entity of tags", "default"],
)
def test_an_xml_bomb_in_an_svg_is_refused(tmp_path, encoding, declared, part, count, message):
    path = tmp_path / "a.svg"
    path.write_text(SVG.format(f"<!DOCTYPE svg [{declared}]>", part * count), encoding)
    if message:
        with pytest.raises(UserError, match=f"{message}.*Export it as"):
            read_plan(path, 5.0)
    else:
        assert read_plan(path, 5.0).image.count(b"fill:red") == count


def dense(units, inputs):
    table = {"weights": [[0] * inputs] * units, "bias": [0] * units}
    return {"kind": "dense", "shift": [0] * units, "relu": False} | table


def comb(splits):
    """A tree as deep as it can be."""
    right = [each for n in range(splits) for each in (2 * n + 2, 0)] + [0]
    value = [each for n in range(splits) for each in (n, 0)] + [0]
    return {"kind": "tree", "feature": [0, -1] * splits + [-1], "right": right, "value": value}


def forest(trees):
    return {"kind": "forest", "trees": [[comb(1)] * trees], "bias": [0], "shift": [0]}


def kernel_sum(centres, inputs):
    tables = {"centres": [[0] * inputs] * centres, "weights": [[0] * centres], "bias": [0]}
    return {"kind": "kernel_sum", "nu": None, "length": [1] * inputs} | tables


def stored(tmp_path, name, changes):
    data = json.loads((ROOT / f"tests/stored/{name}.json").read_text())
    for where, value in changes.items():
        *parents, key = where.split(".")
        part = data
        for parent in parents:
            part = part[parent]
        part[key] = value
    (tmp_path / "file.json").write_text(json.dumps(data))
    return tmp_path / "file.json"


def chain(members=1, layers=2, units=2):
    networks = {"members": [[np.zeros((units + 1, units)).tolist()] * layers] * members}
    return {"method": "chain", "aiming": networks, "placing": networks}


LOADERS = {
    "model-v4": load_model,
    "site-v1": load_site,
    "csi-site-v1": Site.load,
    "calibration-v1": calibration.Calibration.load,
}


@pytest.mark.parametrize(
    ("name", "where", "value", "message"),
    [
        ("model-v4", "integer_form.stages", [dense(513, 2), dense(1, 513)], "512 units"),
        ("model-v4", "integer_form.stages", [dense(1, 1)] * 17, "16 stages"),
        ("model-v4", "integer_form.stages", [dense(51, 100)] * 2, "10,000 weights"),
        ("model-v4", "integer_form.stages", [forest(257)], "256 trees"),
        ("model-v4", "integer_form.stages", [comb(34_000)], "200,000 values"),
        ("model-v4", "integer_form.stages", 7, "valid list"),
        ("model-v4", "float_form.nodes", [dense(513, 2)], "512 units"),
        ("model-v4", "float_form.nodes", [{"kind": "squash"}] * 17, "16 stages"),
        ("model-v4", "float_form.nodes", [kernel_sum(10_001, 2)], "10,000 weights"),
        ("model-v4", "float_form.nodes", [kernel_sum(4000, 64)], "200,000 values"),
        ("model-v4", "checks", [[[0, 0], 0]] * 17, "at most 16"),
        ("site-v1", "cascade.ranging.stages", [dense(513, 9)], "512 units"),
        ("site-v1", "cascade.placing.stages", [dense(1, 1)] * 17, "16 stages"),
        ("site-v1", "neighbours.positions", [[0, 0]] * 4001, "at most 4000"),
        ("site-v1", "map.positions", [[0, 0]] * 8001, "at most 8000"),
        ("csi-site-v1", "model.vectors", [[0]] * 10_001, "at most 10000"),
        ("csi-site-v1", "model", chain(members=9), "at most 8"),
        ("csi-site-v1", "model", chain(layers=9), "8 layers"),
        ("csi-site-v1", "model", chain(units=129), "128 units"),
        ("csi-site-v1", "calibration.antennas_m", [[0, 0, 0]] * 257, "at most 256"),
        ("calibration-v1", "frequencies_hz", [5e9] * 1025, "at most 1024"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_outsize_file_is_refused(tmp_path, name, where, value, message):
    with pytest.raises(UserError, match=f"{message}.*Run `ftmkit"):
        LOADERS[name](stored(tmp_path, name, {where: value}))


def test_the_largest_model_that_any_budget_gives_still_opens(tmp_path):
    """A tree has at most a leaf for each row that it is fitted on, and a kernel sum a centre."""
    rows = {
        name: max(each[name].max_rows for each in (FAMILIES, PAPER_FAMILIES))
        for name in ("tree", "svr", "gp")
    }
    centres = max(rows["svr"], rows["gp"])
    assert centres * (len(NAMES) + 2) < MAX_VALUES / 2
    for node in comb(rows["tree"]), kernel_sum(centres, 2):
        load_model(stored(tmp_path, "model-v1-tree", {"float_form.nodes": [node]}))
    tree = {"integer_form.stages": [comb(rows["tree"])], "checks": [[[9, 9], 0]]}
    model = load_model(stored(tmp_path, "model-v1-tree", tree))
    assert model.built().module().predict(10**6, 0) == 0


def test_m2cgen_refuses_a_very_deep_tree(tmp_path):
    model = load_model(stored(tmp_path, "model-v1-tree", {"float_form.nodes": [comb(2001)]}))
    with pytest.raises(CompileError, match=r"2,001 levels deep.*Take the target viper"):
        model.built("m2cgen").files()


def test_a_calibration_holds_any_capture_that_is_read():
    most = calibration._MAX_ANTENNAS, calibration._MAX_SUBCARRIERS
    assert most == (readers.MAX_ANTENNAS, readers.MAX_SUBCARRIERS)


def test_one_long_curve_is_proved_for_a_wide_layer():
    curve = Curve(lines=[[*range(30_000)]], bits=0)
    assert curve.prove([(0, 1)] * 30_000) == [(0, 29_999)] * 30_000

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib import colormaps

from crossface.errors import InputError
from crossface.io import images
from crossface.io.images.colour_maps import TINTS, backwards, family
from crossface.io.images.palettes import recognise

FACE = np.s_[30:80, 72:108]


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels[..., ::-1], [1, quality])[1], 1)[
        ..., ::-1
    ].copy()


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def drawn(heat, name):
    return colormaps[name](heat, bytes=True)[..., :3].copy()


def purple(grey, gains=(1.0, 0.6, 1.1)):
    return (grey[..., None] * gains).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535, 1.0, 255.0])
def test_a_deep_photo_looks_as_it_does_in_eight_bits(photo, white):
    for pixels in (photo, photo[..., 1]):
        deep = (pixels / 255 * white).astype(np.uint16 if isinstance(white, int) else np.float32)
        assert np.abs(images.to_rgb8(deep) - images.to_rgb8(pixels).astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("cold", "span", "dtype"),
    [(7000, 300, "u2"), (29300, 1600, "u2"), (20, 16, "f4"), (293, 16, "f4"), (0.11, 0.005, "f4")],
)
@pytest.mark.parametrize("trouble", ["none", "cup", "flame", "dead", "border", "cup and dead"])
def test_a_narrow_thermal_range_is_neither_white_nor_flat(heat, cold, span, dtype, trouble):
    values = cold + span * heat.astype(float)
    if "cup" in trouble:
        values[60:90, 5:30] = cold + 3.5 * span
    if trouble == "flame":
        values[40:110, 5:45] = cold + 20 * span
    if trouble == "border":
        values[:, :20] = 0
    if "dead" in trouble:
        values[3::11, 2::13], values[7::11, 5::13] = 0, 65535 if dtype == "u2" else 9 * cold
    face = images.to_heat(values.astype(dtype))[FACE]
    assert likeness(face, heat[FACE]) > 0.97
    assert face.std() > 0.45 * heat[FACE].std()


def test_a_distant_face_is_not_taken_for_a_hot_object(heat):
    room = np.random.default_rng(0).normal(7000, 2, (480, 640))
    room[:120, :160] += 300 * heat
    face = images.to_heat(room.astype(np.uint16))[FACE]
    assert face.std() > 0.7 * heat[FACE].std()


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (40, 7000)])
def test_a_face_of_a_few_pixels_is_not_flattened(gain, offset):
    room = np.random.default_rng(0).normal(22, 0.05, (480, 640))
    room[100:117, 200:217] = np.linspace(31, 35, 17)
    row = images.load(gain * room + offset).heat[108, 200:217]
    assert np.diff(row).min() > 0.005


@given(
    st.sampled_from([np.uint16, np.float32]).flatmap(
        lambda dtype: arrays(
            dtype,
            st.sampled_from([(1, 1), (1, 7), (9, 1, 3), (12, 9), (9, 12, 3)]),
            elements=st.integers(0, 65535)
            if dtype == np.uint16
            else st.floats(-1e6, 1e6, width=32),
        )
    )
)
def test_any_deep_data_lands_between_zero_and_one(pixels):
    for view in (images.to_unit(pixels), images.to_heat(pixels)):
        assert view.dtype == np.float32
        assert view.min() >= 0 and view.max() <= 1 + 1e-6


def test_unit_values_are_left_alone(heat):
    assert np.array_equal(images.to_heat(heat), heat)
    assert np.array_equal(images.to_unit(heat / 30), heat / 30)


@pytest.mark.parametrize(
    "name",
    ["jet", "rainbow", "turbo", "inferno", "magma", "plasma", "viridis", "hot", "nipy_spectral"],
)
def test_matplotlibs_palettes_are_read_as_heat(heat, name):
    picture = drawn(heat, name)
    assert images.palette_of(picture) == name.removeprefix("nipy_")
    assert np.abs(images.to_heat(picture) - heat).mean() < 0.03
    cv2.putText(picture, "36.5C", (2, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    assert np.abs(images.to_heat(jpeg(picture, 70)) - heat)[20:].mean() < 0.04


@pytest.mark.parametrize("name", images.PALETTES)
def test_every_palette_that_is_drawn_can_be_read(heat, name):
    picture = images.apply_palette(heat, name)
    found = recognise(picture, is_thermal=True)
    assert family(found) == name
    assert np.abs(images.Image(picture, palette=found).heat - heat).mean() < 0.005
    assert np.abs(images.Image(picture, palette=backwards(found)).heat + heat - 1).mean() < 0.005
    assert (images.spectrum_of(picture) == "thermal") or name in TINTS


@pytest.mark.parametrize("name", ["jet", "rainbow", "turbo", "inferno"])
def test_a_crop_that_shows_part_of_a_palette(heat, name):
    crop = jpeg(drawn(heat, name), 90)[FACE]
    assert images.palette_of(crop) == name
    assert likeness(images.to_heat(crop), heat[FACE]) > 0.9


def test_real_images_get_the_right_spectrum(data):
    expected = {
        "speakingfaces/ir": "thermal",
        "speakingfaces/vis": "colour",
        "nir-pairs/nir": "mono",
        "nir-pairs/vis": "colour",
        "iris/ir": "mono",
        "iris/vis": "colour",
        "portraits": "colour",
    }
    for folder, spectrum in expected.items():
        found = {
            images.spectrum_of(images.read(path)) for path in images.find_images(data / folder)
        }
        assert found == {spectrum}, folder


def test_no_photo_is_taken_for_a_palette(data):
    paths = images.find_images(data / "fairface" / "val") + images.find_images(
        data / "vifb" / "vis"
    )
    assert not [path for path in paths if images.palette_of(images.read(path))]


@pytest.mark.parametrize("gains", [(1, 0.6, 1.1), (1.2, 0.8, 1), (0.9, 0.4, 1), (1, 0.8, 0.85)])
def test_nir_with_a_purple_cast_is_read_as_grey(photo, gains):
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    noise = np.random.default_rng(0).normal(0, 3, photo.shape)
    tinted = jpeg((purple(grey, gains) + noise).clip(0, 255).astype(np.uint8), 85)
    assert images.spectrum_of(tinted) == "mono"
    assert likeness(images.to_heat(tinted), grey) > 0.99


def test_a_swapped_pair_is_refused(photo, heat):
    grey = photo[..., 1]
    counts = (7000 + 300 * heat).astype(np.uint16)
    eight = (255 * heat).astype(np.uint8)
    for vis, ir in [(photo, drawn(heat, "jet")), (photo, eight), (grey, counts), (grey, eight)]:
        names = ("vis/a.png", "ir/a.png") if vis is grey and ir is eight else ("a.png", "b.png")
        vis, ir = map(images.Image, (vis, ir), names, strict=True)
        images.check_order(vis, ir)
        with pytest.raises(InputError, match="wrong order"):
            images.check_order(ir, vis)
    images.load_pair(photo, photo)
    images.load_pair(grey, drawn(heat, "gnuplot2"))

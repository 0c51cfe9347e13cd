import numpy as np
import pytest

from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_core.rig import Rig
from pace_core.site import EXAMPLE, Site, load_site, require_covered
from pace_core.yaml_files import update_yaml

LEAST = "force_sensor: {rating_n: 130, rating_nm: 10}\npayload: {mass_kg: 1, centre_m: [0, 0, -6.5e-2]}\n"


def site_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
    return load_site(tmp_path / "site.yaml")


def test_the_example_has_no_address_and_describes_the_shipped_rig(tmp_path):
    with pytest.raises(PaceError, match="rating_n"):
        load_site(EXAMPLE)
    path = tmp_path / "site.yaml"
    path.write_text(EXAMPLE.read_text())
    update_yaml(Site, path, {"force_sensor": {"rating_n": 130, "rating_nm": 10}, "payload.mass_kg": 1})
    site = load_site(path)
    assert (site.robot.address, site.force_sensor.address, site.network) == (None, None, None)
    assert site.departures(Rig()) == []
    np.testing.assert_allclose(site.force_sensor.mount.rotation, Rig().force_sensor.rotation, atol=1e-5)
    assert path.read_text().count("#") == EXAMPLE.read_text().count("#")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("serial", ["012345678901", "'012345678901'", "_012345678901"])
def test_a_serial_keeps_its_zeros_however_it_is_typed_and_saved(tmp_path, serial, encoding):
    text = f"{LEAST}cameras:\n  wrist_left:\n    serial: {serial}  # gauche, côté\n".replace("\n", "\r\n")
    site = site_of(tmp_path, text, encoding)
    assert (site.cameras.wrist_left.serial, site.payload.centre_m[2]) == ("012345678901", -0.065)


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("fixtur_m: [0.5, 0, 0]", "did you mean fixture_m"),
        ("cameras: {wrist_left: {exposure: 5}}", "did you mean exposure_us"),
        ("cameras: {wrist_left: {serial: 123456789}, wrist_right: {serial: 123456789}}", "same serial"),
        ("tool: {position_m: [0, 0, 143.4], xyzw: [0, 0, 0, 1]}", "in metres"),
        ("tool: {position_m: [0, 0, 0.14], xyzw: [0, 0, 45, 1]}", "unit quaternion"),
        ("fixture_m: [550, 0, 50]", "cannot reach"),
        ("payload: {mass_kg: 2, centre_m: [0, 0, 0]}", "line 3: found duplicate key"),
        ("robot: {address: '10.0.0.1 other:=x'}", "robot.address"),
        ("a0: &a0 1" + "".join(f"\na{i + 1}: &a{i + 1} [*a{i}, *a{i}]" for i in range(60)), "more than 10000 values"),
        ("#" * 70_000, "over 64 kB"),
    ],
    ids=lambda each: each[:20],
)
def test_a_mistake_is_named(tmp_path, more, reason):
    with pytest.raises(PaceError, match=reason):
        site_of(tmp_path, LEAST + more)


def test_a_change_that_would_spoil_the_file_is_not_written(tmp_path):
    site_of(tmp_path, LEAST)
    with pytest.raises(PaceError):
        update_yaml(Site, tmp_path / "site.yaml", {"payload.mass_kg": -1})
    assert (tmp_path / "site.yaml").read_text() == LEAST


def test_a_small_sensor_lowers_the_limits_and_the_push_with_them(tmp_path):
    bundle = find_bundle("PegInsert")
    fitted = site_of(tmp_path, LEAST.replace("130, rating_nm: 10", "36, rating_nm: 2")).adapt(bundle)
    limits, gains = fitted.limits, fitted.rig.gains
    assert (limits.force_n, limits.torque_nm) == pytest.approx((0.9 * 36 - 9.81, 1.8))
    assert limits.push_n < limits.force_n and fitted.id == bundle.id
    assert np.linalg.norm([gains.stiffness[3], gains.stiffness[5]]) * limits.angle_lead_rad * 1.25 < limits.torque_nm


def test_the_arm_is_told_of_the_load_that_desk_does_not_know(tmp_path):
    load = site_of(tmp_path, LEAST).extra_load
    assert load.mass_kg == pytest.approx(1 + 0.3 - 0.73)
    assert load.mass_kg * load.centre_m[2] == pytest.approx(1 * (0.1434 - 0.065) + 0.3 * 0.02 - 0.73 * 0.03)


def test_a_bundle_is_refused_on_another_rig_with_the_command_that_mends_it(tmp_path):
    site = site_of(tmp_path, LEAST + "fixture_m: [0.55, 0.15, 0.05]")
    with pytest.raises(PaceError, match=r"fixture is 150 mm away.*pace train --task PegInsert --site"):
        require_covered(site, find_bundle("PegInsert"), tmp_path / "site.yaml")

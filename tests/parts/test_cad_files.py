"""Files as CAD programs write them."""

import numpy as np
import pytest
import trimesh
from assemblies import as_trimesh, bar, peg, write

from pace_core.errors import PaceError
from pace_sim.cad import reading
from pace_sim.cad.fit import find_fit
from pace_sim.cad.importing import Order, read_pair
from pace_sim.cad.seat import find_seat, travel_m
from pace_sim.cad.solids import MM, bounds


def unwelded(mesh, jitter=0.0):
    corners = mesh.triangles.reshape(-1, 3) + np.random.default_rng(0).uniform(
        -jitter, jitter, (3 * len(mesh.faces), 3)
    )
    return trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3), process=False)


def with_faces(mesh, faces):
    return trimesh.Trimesh(mesh.vertices, faces, process=False)


def some_flipped(mesh):
    return with_faces(mesh, np.where(np.arange(len(mesh.faces))[:, None] % 7, mesh.faces, mesh.faces[:, ::-1]))


def obj(mesh, head=b""):
    return head + mesh.export(file_type="obj").encode()


def stl(mesh):
    return mesh.export(file_type="stl")


FORMS = {
    "metres.obj": lambda mesh: obj(mesh.apply_scale(MM)),
    "ASCII WITH SPACES.STL": lambda mesh: mesh.export(file_type="stl_ascii").replace("\n", "\r\n").encode(),
    "solid header.stl": lambda mesh: b"solid part".ljust(80) + stl(mesh)[80:],
    "binary.PLY": lambda mesh: mesh.export(file_type="ply"),
    "metres.glb": lambda mesh: mesh.apply_scale(MM).export(file_type="glb"),
    "millimetres.glb": lambda mesh: mesh.export(file_type="glb"),
    "far away.stl": lambda mesh: stl(mesh.apply_translation((5000, -12000, 800))),
    "unwelded.obj": lambda mesh: obj(unwelded(mesh)),
    "cracked.obj": lambda mesh: obj(unwelded(mesh, jitter=1e-4)),
    "holes.stl": lambda mesh: stl(with_faces(mesh, np.delete(mesh.faces, [3, 50, 51, 120], axis=0))),
    "inside out.stl": lambda mesh: stl(with_faces(mesh, mesh.faces[:, ::-1])),
    "some flipped.stl": lambda mesh: stl(some_flipped(mesh)),
    "doubled faces.stl": lambda mesh: stl(with_faces(mesh, np.r_[mesh.faces, mesh.faces[:5]])),
    "no material.obj": lambda mesh: obj(mesh, "# Maßstab 1:1\nmtllib gone.mtl\nusemtl steel\n".encode("cp1252")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_task(tmp_path, form):
    paths = [tmp_path / f"{name} {form}" for name in ("held", "fixed")]
    for path, solid in zip(paths, peg(), strict=True):
        path.write_bytes(FORMS[form](as_trimesh(solid)))
    fit = find_fit(read_pair(Order(*paths))[0], None, [])
    assert fit.clearance_m == pytest.approx(0.29 * MM, abs=0.003 * MM) and fit.yaw_symmetry == 0
    assert travel_m(find_seat(fit.pair, []).pair) == pytest.approx(12 * MM, abs=0.005 * MM)


def step_file(mesh, unit):
    """A faceted STEP solid."""
    rows = []

    def add(text):
        rows.append(f"#{len(rows) + 1}={text};")
        return f"#{len(rows)}"

    def numbers(values):
        return ",".join(f"{each:.6f}" for each in values)

    points, faces = [add(f"CARTESIAN_POINT('',({numbers(each)}))") for each in mesh.vertices], []
    for face, normal in zip(mesh.faces, mesh.face_normals, strict=True):
        loop, way = (
            add(f"POLY_LOOP('',({','.join(points[i] for i in face)}))"),
            add(f"DIRECTION('',({numbers(normal)}))"),
        )
        place, bound = add(f"AXIS2_PLACEMENT_3D('',{points[face[0]]},{way},$)"), add(f"FACE_OUTER_BOUND('',{loop},.T.)")
        plane = add(f"PLANE('',{place})")
        faces.append(add(f"FACE_SURFACE('',({bound}),{plane},.T.)"))
    shell = add(f"CLOSED_SHELL('',({','.join(faces)}))")
    solid, length = add(f"FACETED_BREP('',{shell})"), add(f"(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT({unit},.METRE.))")
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({length}))REPRESENTATION_CONTEXT('',''))"
    )
    shape, use = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({solid}),{space})"), add("APPLICATION_CONTEXT('')")
    context, stage = add(f"PRODUCT_CONTEXT('',{use},'')"), add(f"PRODUCT_DEFINITION_CONTEXT('',{use},'design')")
    product = add(f"PRODUCT('p','p','',({context}))")
    version = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    definition = add(f"PRODUCT_DEFINITION('','',{version},{stage})")
    whole = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
    add(f"SHAPE_DEFINITION_REPRESENTATION({whole},{shape})")
    head = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(["ISO-10303-21;", "HEADER;", head, "ENDSEC;", "DATA;", *rows, "ENDSEC;", "END-ISO-10303-21;\n"])


@pytest.mark.parametrize(("unit", "scale"), [(".MILLI.", 1), (".CENTI.", 0.1)])
def test_a_step_file_names_its_unit(tmp_path, unit, scale):
    pytest.importorskip("cascadio")
    (path := tmp_path / "held.STEP").write_text(step_file(as_trimesh(bar(2, 3, 0, 40)).apply_scale(scale), unit))
    pair, _ = read_pair(Order(path, write(tmp_path, peg())[1]))
    assert np.ptp(bounds(pair.held), axis=0) / MM == pytest.approx([4, 6, 40], abs=0.001)
    assert np.ptp(bounds(pair.fixed), axis=0) / MM == pytest.approx([24, 24, 16], abs=0.001)


def test_a_unit_in_doubt_is_asked_for(tmp_path):
    paths = write(tmp_path, [each.scale((1 / 25.4,) * 3) for each in peg()])
    with pytest.raises(PaceError, match="could be in cm or in; give --units"):
        read_pair(Order(*paths))
    assert np.ptp(bounds(read_pair(Order(*paths, units="in"))[0].held)[:, 2]) == pytest.approx(45 * MM)


def test_too_many_triangles_are_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(trimesh, "load_scene", None)
    count = reading.MOST_TRIANGLES + 1
    with (path := tmp_path / "huge.stl").open("wb") as file:
        file.write(bytes(80) + count.to_bytes(4, "little"))
        file.truncate(84 + 50 * count)
    with pytest.raises(PaceError, match="2,000,001 triangles, over the limit of 2,000,000"):
        reading.read_drawing(path)


WHOLE = as_trimesh(peg()[0])
BROKEN = {
    "empty.stl": (b"", "no triangles"),
    "cut short.stl": (stl(WHOLE)[:3000], "cut short|damaged"),
    "text.ply": (b"hello", "damaged"),
    "text.glb": (b"hello", "damaged"),
    "nan.obj": (b"v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not numbers"),
    "sheet.obj": (b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", r"not a closed surface: 3 edges.*\(0, 0, 0\)"),
    "part.sldprt": (b"", "not an STL"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(BROKEN[name][0])
    with pytest.raises(PaceError, match=f"{name}.*({BROKEN[name][1]})"):
        reading.read_drawing(tmp_path / name)

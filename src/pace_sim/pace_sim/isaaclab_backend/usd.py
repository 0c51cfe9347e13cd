"""A scene description as USD prims with PhysX's attributes. USD's angles are degrees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from pace_core.frames import Array
from pace_core.rig import Rig
from pace_sim.meshes import Mesh
from pace_sim.scene import Body, Joint

_SOLVER_ITERATIONS = 64
_LENGTH_TOLERANCE_M = 0.001
_DEPENETRATION_M_S = 3.0  # The default, were it not scaled with the tolerance.
_CONTACT_OFFSET_M = 0.0003  # Contacts begin twice this far apart: more than a part travels in a step.
_HULL_CORNERS = 60  # PhysX shrinks a hull with over 64 corners or faces.
_HULL_UNIT_M = 0.001  # PhysX's tolerances for making hulls suit numbers much larger than a tooth in metres.
_CARRIER_MASS_KG, _CARRIER_GYRATION_M = 1e-4, 0.01
_VALUE_TYPES = {bool: "bool", int: "int", float: "float", str: "token"}


def configure_solver(scene: Usd.Prim) -> None:
    # PhysX takes its length tolerance from the stage's unit and converts nothing, so every number stays SI. With a
    # tolerance of 1 m it keeps a chamfer's contact after the part has passed it, and so jams a peg that fits.
    UsdGeom.SetStageMetersPerUnit(scene.GetStage(), 1 / _LENGTH_TOLERANCE_M)
    _set(
        scene,
        "PhysxSceneAPI",
        "physxScene",
        solverType="PGS",  # Under the default, TGS, joint friction creeps where it should stick.
        disableSleeping=True,
        # The defaults would scale with the tolerance too.
        frictionOffsetThreshold=2 * _CONTACT_OFFSET_M,
        frictionCorrelationDistance=2 * _CONTACT_OFFSET_M,
    )


def single_jointed(bodies: Sequence[Body]) -> list[Body]:
    """The robot's bodies with one degree of freedom each at most, as PhysX gives a link one joint.

    A body with more hangs from a chain of light carriers. A ball joint becomes hinges about x, y and z.
    """
    links = []
    for body in bodies:
        joints: list[Joint] = []
        for joint in body.joints:
            axes = zip("xyz", np.eye(3), strict=True)
            hinges = [
                replace(joint, name=f"{joint.name}_{name}", kind="hinge", axis=tuple(axis)) for name, axis in axes
            ]
            joints += hinges if joint.kind == "ball" else [joint]
        for joint in joints[:-1]:
            name = f"{joint.name}_carrier"
            place = body.parent, body.position_m, body.rotation
            links.append(Body(name, *place, (joint,), _CARRIER_MASS_KG, gyration_m=_CARRIER_GYRATION_M))
            body = replace(body, parent=name, position_m=np.zeros(3), rotation=Rotation.identity())
        links.append(replace(body, joints=tuple(joints[-1:])))
    return links


def write_robot(stage: Usd.Stage, path: str, links: Sequence[Body], rig: Rig) -> Usd.Prim:
    """An articulation of `single_jointed` bodies, the first bolted down. The hand's joint is the force sensor."""
    root = UsdGeom.Xform.Define(stage, path).GetPrim()
    UsdPhysics.ArticulationRootAPI.Apply(root)
    _set(
        root,
        "PhysxArticulationAPI",
        "physxArticulation",
        enabledSelfCollisions=False,
        solverPositionIterationCount=_SOLVER_ITERATIONS,
        solverVelocityIterationCount=1,
    )
    material = _material(stage, f"{path}/material")
    frames: dict[str | None, tuple[Array, Rotation]] = {None: (np.zeros(3), Rotation.identity())}
    for link in links:
        position, rotation = frames[link.parent]
        frames[link.name] = position + rotation.apply(link.position_m), rotation * link.rotation
        _write_body(stage, f"{path}/{link.name}", link, *frames[link.name], material)
        _write_joint(stage, path, link, rig)
    return root


def write_standing(stage: Usd.Stage, path: str, body: Body) -> Usd.Prim:
    """A body that only an episode moves. Until then it lies under the floor, clear of the robot."""
    material = _material(stage, f"{path}/material")
    prim = _write_body(stage, path, body, np.array([0, 0, -1.0]), Rotation.identity(), material)
    UsdPhysics.RigidBodyAPI(prim).CreateKinematicEnabledAttr(True)
    return prim


def _set(prim: Usd.Prim, schema: str, namespace: str, **values: bool | float | str) -> None:
    """PhysX's schemas have no Python classes without Isaac Sim."""
    prim.AddAppliedSchema(schema)
    for name, value in values.items():
        prim.CreateAttribute(f"{namespace}:{name}", Sdf.ValueTypeNames.Find(_VALUE_TYPES[type(value)])).Set(value)


def _quaternion(rotation: Rotation) -> Gf.Quatf:
    return Gf.Quatf(*rotation.as_quat(scalar_first=True).tolist())


def _material(stage: Usd.Stage, path: str) -> UsdShade.Material:
    """Coefficients multiply, so the robot's, which each episode sets, is the pair's."""
    material = UsdShade.Material.Define(stage, path)
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(1.0)
    physics.CreateDynamicFrictionAttr(1.0)
    _set(material.GetPrim(), "PhysxMaterialAPI", "physxMaterial", frictionCombineMode="multiply")
    return material


def _write_body(
    stage: Usd.Stage, path: str, body: Body, position_m: Array, rotation: Rotation, material: UsdShade.Material
) -> Usd.Prim:
    frame = UsdGeom.Xform.Define(stage, path)
    frame.AddTranslateOp().Set(Gf.Vec3d(*position_m))
    frame.AddOrientOp().Set(_quaternion(rotation))
    prim = frame.GetPrim()
    UsdPhysics.RigidBodyAPI.Apply(prim)
    _set(
        prim,
        "PhysxRigidBodyAPI",
        "physxRigidBody",
        disableGravity=True,  # The FR3 bears its own and its payload's weight.
        angularDamping=0.0,
        maxDepenetrationVelocity=_DEPENETRATION_M_S,
    )
    mass_kg, gyration_m = (body.mass_kg, body.gyration_m) if body.mass_kg else (1.0, 0.1)  # Any, if it cannot move.
    mass = UsdPhysics.MassAPI.Apply(prim)
    mass.CreateMassAttr(mass_kg)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*body.centre_m))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(mass_kg * gyration_m**2))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(1))
    for finish, surface in body.surfaces.items():  # For Isaac Lab's visualizers and any cameras that a user adds.
        _write_mesh(stage, f"{path}/{finish}_surface", surface)
    for index, hull in enumerate(hull for piece in body.pieces for hull in _small_hulls(piece)):
        _write_collider(stage, f"{path}/piece{index}", hull, material)
    return prim


def _write_mesh(stage: Usd.Stage, path: str, mesh: Mesh) -> UsdGeom.Mesh:
    made = UsdGeom.Mesh.Define(stage, path)
    made.CreatePointsAttr(mesh.vertices.astype(np.float32))
    made.CreateFaceVertexIndicesAttr(mesh.faces.ravel().tolist())
    made.CreateFaceVertexCountsAttr([3] * len(mesh.faces))
    made.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    return made


def _write_collider(stage: Usd.Stage, path: str, corners_m: Array, material: UsdShade.Material) -> None:
    middle_m = corners_m.mean(axis=0)
    corners = (corners_m - middle_m) / _HULL_UNIT_M
    mesh = _write_mesh(stage, path, Mesh(corners, ConvexHull(corners).simplices))
    mesh.AddTranslateOp().Set(Gf.Vec3d(*middle_m))
    mesh.AddScaleOp().Set(Gf.Vec3f(_HULL_UNIT_M))
    mesh.CreatePurposeAttr(UsdGeom.Tokens.guide)
    prim = mesh.GetPrim()
    UsdPhysics.CollisionAPI.Apply(prim)
    UsdPhysics.MeshCollisionAPI.Apply(prim).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
    _set(prim, "PhysxCollisionAPI", "physxCollision", contactOffset=_CONTACT_OFFSET_M, restOffset=0.0)
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def _small_hulls(points: Array) -> list[Array]:
    """The corners of hulls that PhysX keeps exactly, which together fill the hull of `points`."""
    hull = ConvexHull(points, qhull_options="Qt C-1e-9")
    corners = points[hull.vertices]
    if len(corners) <= _HULL_CORNERS:
        return [corners]

    def halves(axis: int) -> list[Array]:
        side = points[:, axis] - (corners[:, axis].min() + corners[:, axis].max()) / 2
        edges = np.concatenate([hull.simplices[:, pair] for pair in ([0, 1], [1, 2], [2, 0])])
        start, end = edges[side[edges].prod(axis=1) < 0].T
        cuts = points[start] + (points[end] - points[start]) * (side[start] / (side[start] - side[end]))[:, None]
        both = [np.concatenate([points[sign * side >= 0], cuts]) for sign in (-1, 1)]
        return [half[ConvexHull(half, qhull_options="Qt C-1e-9").vertices] for half in both]

    best = min(map(halves, range(3)), key=lambda pair: max(map(len, pair)))
    return [part for half in best for part in _small_hulls(half)]


def _write_joint(stage: Usd.Stage, root: str, link: Body, rig: Rig) -> None:
    position_m, rotation = np.zeros(3), Rotation.identity()
    if link.joints:
        made = _moving_joint(stage, f"{root}/joints/{link.joints[0].name}", link.joints[0])
    else:
        made = UsdPhysics.FixedJoint.Define(stage, f"{root}/joints/{link.name}_mount")
        if link.name == "hand":  # PhysX reports a joint's load in the joint's frame.
            position_m, rotation = np.array(rig.force_sensor.position_m), Rotation.from_quat(rig.force_sensor.xyzw)
    if link.parent:
        made.CreateBody0Rel().AddTarget(f"{root}/{link.parent}")
    made.CreateBody1Rel().AddTarget(f"{root}/{link.name}")
    made.CreateLocalPos0Attr(Gf.Vec3f(*(link.position_m + link.rotation.apply(position_m))))
    made.CreateLocalRot0Attr(_quaternion(link.rotation * rotation))
    made.CreateLocalPos1Attr(Gf.Vec3f(*position_m))
    made.CreateLocalRot1Attr(_quaternion(rotation))


def _moving_joint(stage: Usd.Stage, path: str, joint: Joint) -> UsdPhysics.Joint:
    """Its friction is left for each episode to set."""
    is_hinge = joint.kind == "hinge"
    made = (UsdPhysics.RevoluteJoint if is_hinge else UsdPhysics.PrismaticJoint).Define(stage, path)
    made.CreateAxisAttr("XYZ"[int(np.argmax(joint.axis))])
    motion, unit = ("angular", np.radians(1)) if is_hinge else ("linear", 1.0)
    if joint.limits:
        made.CreateLowerLimitAttr(joint.limits[0] / unit)
        made.CreateUpperLimitAttr(joint.limits[1] / unit)
    drive = UsdPhysics.DriveAPI.Apply(made.GetPrim(), motion)
    drive.CreateStiffnessAttr(joint.stiffness * unit)
    drive.CreateDampingAttr(joint.damping * unit)
    _set(made.GetPrim(), f"PhysxJointAxisAPI:{motion}", f"physxJointAxis:{motion}", armature=joint.armature)
    return made
